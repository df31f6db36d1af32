/*
 * What the samples show of a program's decoded functions. A leaf says where time went. The rest of a stack says only
 * that its calls were made, and which functions an indirect call reached: how long a callee takes says nothing of how
 * often it is called.
 */
#pragma once

#include "pgo/counts/program_graph.h"

/*
 * A weight is a measure of a function's time, by which its entries are shared among its callers. It is mostly its own
 * samples, since the time in its callees varies more from call to call.
 */
struct observed_function {
	double *samples; /* for each instruction */
	uint32_t first_site;
	double weight;
	double unexplained_weight;               /* under callers that are not among the sites */
	bool is_called_directly, is_tail_called; /* by a decoded function */
	uint32_t last_stack;                     /* which has been counted for it, plus one */
};

/* One for each call of each function, in order. */
struct observed_site {
	uint32_t function;
	const struct flow_call *call;
	uint32_t callee; /* the decoded function that a direct call enters, or NO_ID */
	bool is_seen;
};

/* Of a call whose target the code does not tell. */
struct observed_target {
	uint32_t site;
	uint32_t function; /* NO_ID for all that is not decoded */
	double weight;
};

struct observations {
	struct program_graph *program;
	VEC(struct observed_function) functions;
	VEC(struct observed_site) sites;
	VEC(struct observed_target) targets; /* by site */
	struct code_place *places;           /* for each location */
	double value_per_sample;             /* in the first column, which may have been weighted */
};

/* Adds the functions that ran to `program`. */
void observations_gather(struct observations *observations, struct program_graph *program);
void observations_deinit(struct observations *observations);
