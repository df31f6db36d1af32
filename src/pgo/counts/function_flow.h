/* The counts of one function's blocks and edges that best explain its samples and conserve flow. For one thread. */
#pragma once

#include "pgo/counts/circulation.h"
#include "pgo/counts/closed_graph.h"
#include "pgo/counts/costs.h"

struct function_flow {
	struct closed_graph closed; /* has the results */
	struct block_evidence *evidence;
	double prior; /* the samples that every block and edge is credited with */
	/* Else the graph is too tangled, and each block's count comes from its own samples alone. */
	bool conserves_flow;
	struct circulation circulation;
	uint32_t *vertex_arcs, *link_arcs; /* the arc with the same flow, or NO_ID if cold */
};

/* Then fill in `evidence`, and mark the blocks that were seen. */
void function_flow_init(struct function_flow *flow, const struct flow_graph *graph);
void function_flow_deinit(struct function_flow *flow);

/* Finds the cold blocks, and counts the rest by this function's samples alone. */
void function_flow_solve(struct function_flow *flow);

/* A normally distributed belief about a flow, from other functions. */
struct belief {
	double precision, precision_times_mean;
};

/* Adds it to an arc, in place of `replaced`. It takes effect with function_flow_refine. */
void function_flow_believe(struct function_flow *flow, uint32_t arc, struct belief belief, struct belief replaced);
void function_flow_refine(struct function_flow *flow, bool is_last);
