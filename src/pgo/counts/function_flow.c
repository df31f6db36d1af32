#include "pgo/counts/function_flow.h"

#include "base/macros.h"
#include "pgo/counts/cold_blocks.h"

static const double ROUGH_TOLERANCE = 0.3;
static const double FINE_TOLERANCE = 0.05;
/* Any cost above 0 keeps a cycle through junctions from being free. */
static const double JUNCTION_COST = 1e-3;

void function_flow_init(struct function_flow *f, const struct flow_graph *graph)
{
	*f = (struct function_flow){.evidence = xcalloc(graph->blocks.count, sizeof *f->evidence)};
	closed_graph_init(&f->closed, graph);
	f->vertex_arcs = xcalloc(f->closed.vertices.count, sizeof *f->vertex_arcs);
	f->link_arcs = xcalloc(f->closed.links.count, sizeof *f->link_arcs);
}

void function_flow_deinit(struct function_flow *f)
{
	closed_graph_deinit(&f->closed);
	circulation_deinit(&f->circulation);
	free(f->evidence);
	free(f->vertex_arcs);
	free(f->link_arcs);
}

/*
 * Each arc gets a fraction of a sample, which keeps its flow above 0. The fraction is small because most code without
 * samples never ran, and what it gets lowers Clang's threshold for hot code, which makes the program larger. It shrinks
 * further in a large function with few samples, so that all its arcs together do not outweigh those.
 */
static void choose_prior(struct function_flow *f)
{
	const double most = 0.001, share_of_samples = 0.3;
	double samples = 1;
	for (uint32_t b = 0; b < f->closed.outside; b++)
		samples += f->evidence[b].samples;
	f->prior = MIN(most, share_of_samples * samples / (double)f->closed.links.count);
}

static struct arc arc_of_vertex(const struct function_flow *f, uint32_t vertex)
{
	struct arc arc = {.slope = JUNCTION_COST, .samples = f->prior, .flow = f->closed.vertices.items[vertex].flow};
	if (vertex < f->closed.outside) {
		arc.slope = f->evidence[vertex].cost;
		arc.samples += f->evidence[vertex].samples;
	}
	return arc;
}

/* Each block by its own samples, and its branches by those of their targets. */
static void guess_flows(struct function_flow *f)
{
	struct closed_graph *c = &f->closed;
	struct vertex *vertices = c->vertices.items;
	for (uint32_t v = 0; v < c->vertices.count; v++) {
		struct arc arc = arc_of_vertex(f, v < c->outside ? v : c->graph->entry);
		vertices[v].flow = arc.samples / arc.slope;
	}
	for (uint32_t v = 0; v < c->vertices.count; v++) {
		double onward = 0;
		links_each (link, c, v, FORWARD)
			onward += vertices[link->to].flow;
		links_each (link, c, v, FORWARD)
			link->flow = vertices[v].flow * vertices[link->to].flow / onward;
	}
	c->links.items[c->entry].flow = vertices[c->graph->entry].flow;
}

static bool is_cold(const struct closed_graph *c, const struct link *link)
{
	return c->vertices.items[link->from].is_cold || c->vertices.items[link->to].is_cold;
}

/* A vertex is an arc between two nodes: the one where its links enter it, and the one where they leave. */
struct port {
	uint32_t link_count, node;
};

/* A port's only link has its vertex's flow and needs no arc, so the ports at its ends become one node. */
static void number_nodes(const struct closed_graph *c, struct port *ins, struct port *outs)
{
	uint32_t count = 0;
	vec_each (link, &c->links) {
		outs[link->from].link_count += !is_cold(c, link);
		ins[link->to].link_count += !is_cold(c, link);
	}
	for (uint32_t v = 0; v < c->vertices.count; v++) {
		ins[v].node = ins[v].link_count > 1 ? count++ : NO_ID;
		outs[v].node = outs[v].link_count > 1 ? count++ : NO_ID;
	}
	vec_each (link, &c->links) {
		struct port *out = &outs[link->from], *in = &ins[link->to];
		if (is_cold(c, link))
			continue;
		if (out->node == NO_ID)
			out->node = in->node == NO_ID ? count++ : in->node;
		if (in->node == NO_ID)
			in->node = out->node;
	}
}

static bool build_network(struct function_flow *f)
{
	const struct closed_graph *c = &f->closed;
	AUTO_FREE struct port *ins = xcalloc(c->vertices.count, sizeof *ins);
	AUTO_FREE struct port *outs = xcalloc(c->vertices.count, sizeof *outs);
	number_nodes(c, ins, outs);
	struct circulation *network = &f->circulation;
	circulation_deinit(network);
	for (uint32_t v = 0; v < c->vertices.count; v++)
		f->vertex_arcs[v] =
			c->vertices.items[v].is_cold
				? NO_ID
				: circulation_add_arc(network, ins[v].node, outs[v].node, arc_of_vertex(f, v));
	for (uint32_t i = 0; i < c->links.count; i++) {
		const struct link *link = &c->links.items[i];
		if (is_cold(c, link))
			f->link_arcs[i] = NO_ID;
		else if (outs[link->from].link_count == 1)
			f->link_arcs[i] = f->vertex_arcs[link->from];
		else if (ins[link->to].link_count == 1)
			f->link_arcs[i] = f->vertex_arcs[link->to];
		else
			f->link_arcs[i] = circulation_add_arc(network, outs[link->from].node, ins[link->to].node,
							      (struct arc){.samples = f->prior, .flow = link->flow});
	}
	return circulation_prepare(network);
}

static void solve_network(struct function_flow *f, double tolerance)
{
	f->conserves_flow = f->conserves_flow && circulation_solve(&f->circulation, tolerance);
	if (!f->conserves_flow) {
		guess_flows(f);
		return;
	}
	const struct arc *arcs = f->circulation.arcs.items;
	for (uint32_t v = 0; v < f->closed.vertices.count; v++)
		f->closed.vertices.items[v].flow = f->vertex_arcs[v] == NO_ID ? 0 : arcs[f->vertex_arcs[v]].flow;
	for (uint32_t i = 0; i < f->closed.links.count; i++)
		f->closed.links.items[i].flow = f->link_arcs[i] == NO_ID ? 0 : arcs[f->link_arcs[i]].flow;
}

void function_flow_solve(struct function_flow *f)
{
	choose_prior(f);
	guess_flows(f);
	f->conserves_flow = build_network(f);
	solve_network(f, ROUGH_TOLERANCE);
	if (!f->conserves_flow)
		return;
	/*
	 * The flow of a branch without samples is the prior over the cost of taking it. So the prior over its share is
	 * how many samples it would have had, had it always been taken.
	 */
	const double samples_missed = 6;
	cold_blocks_find(&f->closed, f->prior / samples_missed);
	f->conserves_flow = build_network(f);
	function_flow_refine(f, false);
}

void function_flow_believe(struct function_flow *f, uint32_t arc, struct belief belief, struct belief replaced)
{
	struct arc *changed = &f->circulation.arcs.items[arc];
	changed->stiffness = MAX(changed->stiffness + belief.precision - replaced.precision, 0);
	changed->slope -= belief.precision_times_mean - replaced.precision_times_mean;
}

void function_flow_refine(struct function_flow *f, bool is_last)
{
	solve_network(f, is_last ? FINE_TOLERANCE : ROUGH_TOLERANCE);
	if (f->conserves_flow && !is_last)
		circulation_find_variances(&f->circulation);
}
