#pragma once

#include "binaries/code.h"

/* As stack_finisher.trace_branches. */
void branches_trace(struct profile *profile, struct code_files *files, const struct flow_table *branches,
		    const struct flow_table *ranges);
