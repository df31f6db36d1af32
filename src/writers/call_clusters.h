/* An order for functions that keeps the hot ones together, and each near the one that calls it most. */
#pragma once

#include "base/vec.h"

struct call_node {
	uint64_t size; /* of its code; not 0 */
	uint64_t heat; /* the time spent in it, in any unit */
};

/* Arcs with the same ends add up. */
struct call_arc {
	uint32_t caller, callee;
	uint64_t count;
};

struct call_graph {
	VEC(struct call_node) nodes;
	VEC(struct call_arc) arcs;
};

/* Appends each node's index once, and sorts the arcs. Ties go to the earlier node. Takes O(n log n) time. */
void call_clusters_order(struct call_graph *graph, u32_vec *order);
