/* Takes counts from branch records. The flow graphs add which code did not run, and which jumps are tail calls. */
#pragma once

#include "pgo/counts/execution_builder.h"

/* Whether the records cover any of the program's instructions. */
bool recorded_has_counts(const struct profile *profile, const bool *is_program);
/* Initializes the builder, once the functions are decoded. */
void recorded_count(struct program_graph *program, const bool *is_program, struct execution *execution,
		    bool lists_instructions, struct execution_builder *builder);
