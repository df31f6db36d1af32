#include "pgo/counts/cold_blocks.h"

#include "base/macros.h"

struct cold_search {
	struct closed_graph *closed;
	double cold_share;
	bool *is_warm, *is_expected;
	u32_vec stack;
};

/* The compiler's own judgement stands where there are no samples: split-off parts, and paths that only abort or throw.
 */
static void find_expected(struct cold_search *s)
{
	const struct closed_graph *c = s->closed;
	const struct flow_block *blocks = c->graph->blocks.items;
	s->is_expected[c->outside] = true;
	for (uint32_t b = 0; b < c->outside; b++)
		if (!s->is_expected[b] && blocks[b].exit != EXIT_NONE && blocks[b].exit != EXIT_NEVER)
			closed_graph_mark_from(c, b, BACKWARD, s->is_expected, &s->stack);
	bool ever_returns = s->is_expected[c->graph->entry];
	for (uint32_t b = 0; b < c->outside; b++)
		s->is_expected[b] =
			(s->is_expected[b] || !ever_returns) && blocks[b].part == blocks[c->graph->entry].part;
	for (uint32_t junction = c->outside + 1; junction < c->vertices.count; junction++)
		s->is_expected[junction] = true;
}

static bool is_likely(const struct cold_search *s, const struct link *link, enum direction direction)
{
	const struct closed_graph *c = s->closed;
	/* Of the ways into a block that ran, some were taken. Only the heavy ones are sure. */
	const double sure_share = 0.25;
	if (direction == BACKWARD)
		return link->to != c->outside && link->flow >= sure_share * c->vertices.items[link->to].flow &&
		       link->from <= c->outside && s->is_expected[link->from];
	if (link->from == c->outside)
		return link == &c->links.items[c->entry];
	uint32_t ways = c->adjacent[FORWARD].first[link->from + 1] - c->adjacent[FORWARD].first[link->from];
	return s->is_expected[link->to] && link->flow * ways >= 2 * s->cold_share * c->vertices.items[link->from].flow;
}

static void spread_warmth(struct cold_search *s, enum direction direction)
{
	for (uint32_t v = 0; v < s->closed->vertices.count; v++)
		if (s->is_warm[v])
			vec_push(&s->stack, v);
	while (s->stack.count) {
		uint32_t vertex = s->stack.items[--s->stack.count];
		links_each (link, s->closed, vertex, direction) {
			uint32_t next = link_far_end(link, direction);
			if (s->is_warm[next] || !is_likely(s, link, direction))
				continue;
			s->is_warm[next] = true;
			vec_push(&s->stack, next);
		}
	}
}

/* A binary heap, with the heaviest link first. */
typedef VEC(const struct link *) link_heap;

static void heap_push(link_heap *heap, const struct link *link)
{
	size_t at = heap->count;
	vec_push(heap, link);
	for (; at && heap->items[(at - 1) / 2]->flow < link->flow; at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = link;
}

static const struct link *heap_pop(link_heap *heap)
{
	const struct link *top = heap->items[0], *last = heap->items[--heap->count];
	size_t at = 0;
	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		child += child + 1 < heap->count && heap->items[child + 1]->flow > heap->items[child]->flow;
		if (heap->items[child]->flow <= last->flow)
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = last;
	return top;
}

/* A tree from the outside to every vertex, through warm vertices where it can, and else along the heaviest link. */
static void grow_tree(struct cold_search *s, enum direction direction, uint32_t *parents)
{
	const struct closed_graph *c = s->closed;
	link_heap frontier = {0};
	memset(parents, 0xff, c->vertices.count * sizeof *parents);
	parents[c->outside] = c->outside;
	vec_push(&s->stack, c->outside);
	while (s->stack.count || frontier.count) {
		if (!s->stack.count) {
			const struct link *heaviest = heap_pop(&frontier);
			uint32_t next = link_far_end(heaviest, direction);
			if (parents[next] != NO_ID)
				continue;
			parents[next] = link_far_end(heaviest, !direction);
			vec_push(&s->stack, next);
		}
		uint32_t vertex = s->stack.items[--s->stack.count];
		links_each (link, c, vertex, direction) {
			uint32_t next = link_far_end(link, direction);
			if (parents[next] == NO_ID && s->is_warm[vertex] && s->is_warm[next]) {
				parents[next] = vertex;
				vec_push(&s->stack, next);
			} else if (parents[next] == NO_ID) {
				heap_push(&frontier, link);
			}
		}
	}
	vec_free(&frontier);
}

/* A hot loop was entered and left, however seldom. */
static void connect_to_outside(struct cold_search *s, enum direction direction)
{
	size_t count = s->closed->vertices.count;
	AUTO_FREE uint32_t *parents = xcalloc(count, sizeof *parents);
	grow_tree(s, direction, parents);
	for (uint32_t v = 0; v < count; v++)
		for (uint32_t up = parents[v]; s->is_warm[v] && !s->is_warm[up]; up = parents[up])
			s->is_warm[up] = true;
}

void cold_blocks_find(struct closed_graph *c, double cold_share)
{
	AUTO_FREE bool *is_warm = xcalloc(c->vertices.count, sizeof *is_warm);
	AUTO_FREE bool *is_expected = xcalloc(c->vertices.count, sizeof *is_expected);
	struct cold_search s = {c, cold_share, is_warm, is_expected, {0}};
	for (uint32_t v = 0; v < c->vertices.count; v++)
		is_warm[v] = c->vertices.items[v].is_seen || v == c->outside;
	find_expected(&s);
	spread_warmth(&s, BACKWARD);
	spread_warmth(&s, FORWARD);
	connect_to_outside(&s, FORWARD);
	connect_to_outside(&s, BACKWARD);
	for (uint32_t v = 0; v < c->vertices.count; v++)
		c->vertices.items[v].is_cold = !is_warm[v];
	vec_free(&s.stack);
}
