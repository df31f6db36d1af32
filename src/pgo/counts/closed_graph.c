#include "pgo/counts/closed_graph.h"

#include "base/intern.h"

/* Below this, a junction saves nothing. */
enum { LEAST_SHARED_TABLE = 8 };

static uint32_t add_vertex(struct closed_graph *c)
{
	vec_push(&c->vertices, (struct vertex){0});
	return (uint32_t)c->vertices.count - 1;
}

static uint32_t add_link(struct closed_graph *c, uint32_t from, uint32_t to)
{
	vec_push(&c->links, (struct link){.from = from, .to = to});
	return (uint32_t)c->links.count - 1;
}

struct shared_tables {
	struct intern_table by_targets;
	u32_vec first_links; /* of each table's junction */
	u32_vec targets;
};

static void link_through_junction(struct closed_graph *c, struct shared_tables *tables, uint32_t from)
{
	const struct flow_block *block = &c->graph->blocks.items[from];
	tables->targets.count = 0;
	for (uint32_t i = 0; i < block->edge_count; i++)
		vec_push(&tables->targets, c->graph->edges.items[block->first_edge + i].to);
	uint32_t table = intern(&tables->by_targets, tables->targets.items, block->edge_count * sizeof(uint32_t));
	if (table >= tables->first_links.count) {
		uint32_t junction = add_vertex(c);
		vec_push(&tables->first_links, (uint32_t)c->links.count);
		vec_each (target, &tables->targets)
			add_link(c, junction, *target);
	}
	uint32_t first_link = tables->first_links.items[table];
	uint32_t jump = add_link(c, from, c->links.items[first_link].from);
	for (uint32_t i = 0; i < block->edge_count; i++)
		c->routes[block->first_edge + i] = (struct route){jump, first_link + i};
}

static void link_blocks(struct closed_graph *c, uint32_t unknown)
{
	struct shared_tables tables = {0};
	for (uint32_t b = 0; b < c->outside; b++) {
		const struct flow_block *block = &c->graph->blocks.items[b];
		if (block->edge_count >= LEAST_SHARED_TABLE)
			link_through_junction(c, &tables, b);
		else
			for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++)
				c->routes[e] = (struct route){add_link(c, b, c->graph->edges.items[e].to), NO_ID};
		c->exits[b] = NO_ID;
		if (block->exit == EXIT_UNKNOWN)
			add_link(c, b, unknown);
		else if (block->exit != EXIT_NONE)
			c->exits[b] = add_link(c, b, c->outside);
	}
	intern_table_deinit(&tables.by_targets);
	vec_free(&tables.first_links);
	vec_free(&tables.targets);
}

static void index_links(struct closed_graph *c)
{
	for (enum direction direction = FORWARD; direction <= BACKWARD; direction++) {
		struct adjacency *index = &c->adjacent[direction];
		free(index->first);
		free(index->links);
		index->first = xcalloc(c->vertices.count + 2, sizeof *index->first);
		index->links = xcalloc(c->links.count, sizeof *index->links);
		vec_each (link, &c->links)
			index->first[link_far_end(link, !direction) + 2]++;
		for (size_t v = 0; v < c->vertices.count; v++)
			index->first[v + 2] += index->first[v + 1];
		for (uint32_t i = 0; i < c->links.count; i++)
			index->links[index->first[link_far_end(&c->links.items[i], !direction) + 1]++] = i;
	}
}

void closed_graph_mark_from(const struct closed_graph *c, uint32_t start, enum direction direction, bool *is_marked,
			    u32_vec *stack)
{
	is_marked[start] = true;
	vec_push(stack, start);
	while (stack->count) {
		uint32_t vertex = stack->items[--stack->count];
		links_each (link, c, vertex, direction) {
			uint32_t next = link_far_end(link, direction);
			if (!is_marked[next])
				vec_push(stack, next);
			is_marked[next] = true;
		}
	}
}

/* Landing pads and the cases of an unknown table have no way in, and endless loops no way out. */
static void link_dead_ends(struct closed_graph *c, uint32_t unknown)
{
	AUTO_FREE bool *is_reached = xcalloc(c->vertices.count, sizeof *is_reached);
	AUTO_FREE bool *can_leave = xcalloc(c->vertices.count, sizeof *can_leave);
	u32_vec stack = {0};
	closed_graph_mark_from(c, c->outside, FORWARD, is_reached, &stack);
	closed_graph_mark_from(c, c->outside, BACKWARD, can_leave, &stack);
	if (!is_reached[unknown])
		add_link(c, c->outside, unknown);
	const uint32_t *first_entering = c->adjacent[BACKWARD].first;
	for (int takes_any = 0; takes_any < 2; takes_any++) {
		for (uint32_t b = 0; b < c->outside; b++) {
			if (is_reached[b] || (!takes_any && first_entering[b] != first_entering[b + 1]))
				continue;
			add_link(c, unknown, b);
			closed_graph_mark_from(c, b, FORWARD, is_reached, &stack);
		}
	}
	for (uint32_t b = c->outside; b--;) {
		if (can_leave[b])
			continue;
		add_link(c, b, c->outside);
		closed_graph_mark_from(c, b, BACKWARD, can_leave, &stack);
	}
	vec_free(&stack);
}

void closed_graph_init(struct closed_graph *c, const struct flow_graph *graph)
{
	*c = (struct closed_graph){.graph = graph,
				   .routes = xcalloc(graph->edges.count, sizeof *c->routes),
				   .exits = xcalloc(graph->blocks.count, sizeof *c->exits)};
	vec_reserve(&c->vertices, graph->blocks.count + 2);
	while (c->vertices.count <= graph->blocks.count)
		c->outside = add_vertex(c);
	uint32_t unknown = add_vertex(c);
	c->entry = add_link(c, c->outside, graph->entry);
	add_link(c, unknown, c->outside);
	link_blocks(c, unknown);
	index_links(c);
	link_dead_ends(c, unknown);
	index_links(c);
}

void closed_graph_deinit(struct closed_graph *c)
{
	vec_free(&c->vertices);
	vec_free(&c->links);
	for (enum direction direction = FORWARD; direction <= BACKWARD; direction++) {
		free(c->adjacent[direction].first);
		free(c->adjacent[direction].links);
	}
	free(c->routes);
	free(c->exits);
}

double closed_graph_edge_flow(const struct closed_graph *c, uint32_t edge)
{
	struct route route = c->routes[edge];
	const struct link *first = &c->links.items[route.first];
	if (route.second == NO_ID || first->flow <= 0)
		return first->flow;
	return first->flow * c->links.items[route.second].flow / c->vertices.items[first->to].flow;
}
