/*
 * A function's flow graph, closed so that every block lies on a cycle: what leaves the function goes to one vertex for
 * the outside, and comes back to the entry. Counts that conserve flow are then a circulation.
 *
 * Vertices are the blocks, then the outside, then junctions. One junction leads from jumps whose table is unknown to
 * the blocks that nothing else reaches. Others join the jumps that share a table, as in a threaded interpreter, where
 * an edge from each jump to each target would make the graph dense.
 */
#pragma once

#include "objects/code/flow_graph.h"

struct vertex {
	double flow;
	bool is_seen; /* a sample or a stack shows that it ran */
	bool is_cold;
};

struct link {
	uint32_t from, to;
	double flow;
};

enum direction { FORWARD, BACKWARD };

/* The links at vertex v are links[first[v]] up to links[first[v + 1]]. */
struct adjacency {
	uint32_t *first, *links;
};

/* An edge of the flow graph is one link, or two with a junction between them. */
struct route {
	uint32_t first, second;
};

struct closed_graph {
	const struct flow_graph *graph;
	uint32_t outside;
	VEC(struct vertex) vertices;
	VEC(struct link) links;
	struct adjacency adjacent[2]; /* by direction: the links that leave each vertex, and those that enter it */
	struct route *routes;         /* for each edge */
	uint32_t *exits;              /* for each block, its link to the outside or NO_ID */
	uint32_t entry;               /* the link from the outside to the entry block */
};

void closed_graph_init(struct closed_graph *closed, const struct flow_graph *graph);
void closed_graph_deinit(struct closed_graph *closed);

static inline uint32_t link_far_end(const struct link *link, enum direction direction)
{
	return direction == FORWARD ? link->to : link->from;
}

/* Declares `link` as a pointer to each link that leads from `vertex` in that direction. */
#define links_each(link, closed, vertex, direction)                                                                \
	for (uint32_t at_ = (closed)->adjacent[direction].first[vertex];                                           \
	     at_ < (closed)->adjacent[direction].first[(vertex) + 1]; at_++)                                       \
		for (struct link *link = &(closed)->links.items[(closed)->adjacent[direction].links[at_]]; (link); \
		     (link) = NULL)

/* Marks `start` and all unmarked vertices that it leads to. `stack` is scratch space. */
void closed_graph_mark_from(const struct closed_graph *closed, uint32_t start, enum direction direction,
			    bool *is_marked, u32_vec *stack);
double closed_graph_edge_flow(const struct closed_graph *closed, uint32_t edge);
