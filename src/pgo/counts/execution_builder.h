/* Puts counts into a `struct execution`, and adds the locations that they refer to to the profile. */
#pragma once

#include "pgo/counts/program_graph.h"
#include "profile/execution.h"

struct execution_builder {
	struct execution *execution;
	const struct program_graph *program;
	bool lists_instructions;
	uint32_t *first_locations; /* for each decoded function that was added: that of its first instruction */
	struct pair_map part_by_offset;
};

/* After the last function was decoded. */
void execution_builder_init(struct execution_builder *builder, struct execution *execution,
			    const struct program_graph *program, bool lists_instructions);
/* Puts the parts in order, and frees the builder. */
void execution_builder_finish(struct execution_builder *builder);

/* These give the index of an executed part, and add it if it is new. This one takes a part of a function map. */
uint32_t execution_builder_part(struct execution_builder *builder, uint32_t module, uint32_t part);
/* For a call's target that no function map has as an entry. */
uint32_t execution_builder_bare_part(struct execution_builder *builder, uint32_t location);
/* The part that holds an instruction. */
uint32_t execution_builder_part_at(struct execution_builder *builder, struct code_place place);

/* Takes a count for each instruction and for each edge. */
void execution_builder_add_function(struct execution_builder *builder, uint32_t index, const uint64_t *instructions,
				    const uint64_t *edges);
/* After its function. `callee` is an executed part or NO_ID. */
void execution_builder_add_call(struct execution_builder *builder, struct code_place site, bool is_tail,
				uint32_t callee, uint64_t count);
