/* The flow graphs of the functions of a program that are known to have run, and where a profile's locations lie in
 * them. */
#pragma once

#include "binaries/program_code.h"
#include "objects/code/flow_graph.h"

struct decoded_function {
	uint32_t module;
	uint32_t part;           /* in the module's function map */
	struct flow_graph graph; /* empty if it cannot be decoded */
};

struct code_place {
	uint32_t function, instruction; /* both NO_ID if it is in no decoded function */
};

struct program_graph {
	struct profile *profile;
	unsigned jobs;
	struct program_code *code; /* for each module; with no object where there is none */
	VEC(struct decoded_function) functions;
	size_t decoded_count;
	struct pair_map function_by_part;
};

void program_graph_init(struct program_graph *program, struct profile *profile, unsigned jobs);
/* Also closes the code. */
void program_graph_deinit(struct program_graph *program);

/* The part of a module's function map that a location lies in, or NO_ID. */
uint32_t program_graph_part_at(const struct program_graph *program, uint32_t location);
/* Adds the function that has this part, unless it is a stub or NO_ID. */
void program_graph_add(struct program_graph *program, uint32_t module, uint32_t part);
/* Decodes the functions that were added since the last call. */
void program_graph_decode(struct program_graph *program);

/* The decoded function that has this part, or NO_ID. Takes NO_ID too. */
uint32_t program_graph_function(const struct program_graph *program, uint32_t module, uint32_t part);
struct code_place program_graph_locate(const struct program_graph *program, uint32_t location);
/* The index of the call at that place in its graph, or NO_ID. */
uint32_t program_graph_call_at(const struct program_graph *program, struct code_place place);
