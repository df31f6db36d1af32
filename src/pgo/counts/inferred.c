#include "pgo/counts/inferred.h"

#include "base/macros.h"
#include "base/os/parallel.h"
#include "pgo/counts/call_balance.h"

/* The runs of an average instruction that one sample stands for. Large enough that rounding loses nothing. */
static const double COUNT_PER_SAMPLE = 1024;

struct inference {
	struct observations observations;
	struct function_flow *flows;
	double *shares;
	double scale;
	struct execution_builder *builder;
};

static void solve_function(void *context, size_t index, unsigned worker)
{
	(void)worker;
	struct inference *inference = context;
	const struct observations *o = &inference->observations;
	const struct decoded_function *function = &o->program->functions.items[index];
	const struct observed_function *observed = &o->functions.items[index];
	const struct flow_graph *graph = &function->graph;
	struct function_flow *flow = &inference->flows[index];
	if (!graph->blocks.count)
		return;
	function_flow_init(flow, graph);
	costs_weigh_blocks(graph, observed->samples, !observed->is_called_directly, flow->evidence);
	struct vertex *vertices = flow->closed.vertices.items;
	for (size_t i = 0; i < graph->instructions.count; i++)
		vertices[graph->instructions.items[i].block].is_seen |= observed->samples[i] > 0;
	for (size_t i = 0; i < graph->calls.count; i++) {
		const struct observed_site *site = &o->sites.items[observed->first_site + i];
		vertices[graph->instructions.items[site->call->instruction].block].is_seen |= site->is_seen;
	}
	function_flow_solve(flow);
}

/* What is not cold keeps a count. */
static uint64_t count_of(const struct inference *inference, double flow)
{
	return flow > 0 ? (uint64_t)MAX(flow * inference->scale + 0.5, 1) : 0;
}

/* Clang's branch weights have 32 bits, and it would cut larger counts down to one value. */
static double choose_scale(const struct inference *inference)
{
	const double largest_count = 0x1p31;
	double scale = COUNT_PER_SAMPLE * inference->observations.value_per_sample;
	for (size_t i = 0; i < inference->observations.functions.count; i++)
		vec_each (vertex, &inference->flows[i].closed.vertices)
			if (vertex->flow * scale > largest_count)
				scale = largest_count / vertex->flow;
	return scale;
}

static void add_function(struct inference *inference, uint32_t index)
{
	const struct closed_graph *closed = &inference->flows[index].closed;
	const struct flow_graph *graph = closed->graph;
	AUTO_FREE uint64_t *instructions = xcalloc(graph->instructions.count, sizeof *instructions);
	AUTO_FREE uint64_t *edges = xcalloc(graph->edges.count, sizeof *edges);
	for (size_t i = 0; i < graph->instructions.count; i++)
		instructions[i] = count_of(inference, closed->vertices.items[graph->instructions.items[i].block].flow);
	for (uint32_t i = 0; i < graph->edges.count; i++)
		edges[i] = count_of(inference, closed_graph_edge_flow(closed, i));
	struct execution_builder *builder = inference->builder;
	execution_builder_add_function(builder, index, instructions, edges);
	const struct decoded_function *function = &builder->program->functions.items[index];
	uint32_t part = execution_builder_part(builder, function->module, function->part);
	builder->execution->parts.items[part].entries = count_of(inference, closed->links.items[closed->entry].flow);
}

static void add_call(struct inference *inference, const struct observed_site *site, uint32_t module, uint32_t part,
		     double share)
{
	struct execution_builder *builder = inference->builder;
	uint64_t count = count_of(inference, share * call_balance_site_flow(site, inference->flows));
	if (!count)
		return;
	uint32_t callee = NO_ID;
	if (part != NO_ID && !builder->program->code[module].functions.parts.items[part].is_stub) {
		callee = execution_builder_part(builder, module, part);
		struct executed_part *entered = &builder->execution->parts.items[callee];
		if (!entered->is_counted)
			entered->entries = add_saturating(entered->entries, count);
	}
	execution_builder_add_call(builder, (struct code_place){site->function, site->call->instruction},
				   site->call->is_tail, callee, count);
}

static void add_calls(struct inference *inference)
{
	const struct observations *o = &inference->observations;
	const struct decoded_function *functions = o->program->functions.items;
	size_t next = 0;
	for (uint32_t s = 0; s < o->sites.count; s++) {
		const struct observed_site *site = &o->sites.items[s];
		if (next == o->targets.count || o->targets.items[next].site != s)
			add_call(inference, site, functions[site->function].module, site->call->callee, 1);
		for (; next < o->targets.count && o->targets.items[next].site == s; next++) {
			uint32_t target = o->targets.items[next].function;
			if (target == NO_ID)
				add_call(inference, site, NO_ID, NO_ID, inference->shares[next]);
			else
				add_call(inference, site, functions[target].module, functions[target].part,
					 inference->shares[next]);
		}
	}
}

void inferred_count(struct program_graph *program, struct execution *execution, bool lists_instructions,
		    struct execution_builder *builder)
{
	struct inference inference = {.builder = builder};
	const struct observations *o = &inference.observations;
	observations_gather(&inference.observations, program);
	size_t count = program->functions.count;
	inference.flows = xcalloc(count, sizeof *inference.flows);
	inference.shares = xcalloc(o->targets.count, sizeof *inference.shares);
	parallel_for(program->jobs, count, solve_function, &inference);
	call_balance_run(o, inference.flows, inference.shares);
	inference.scale = choose_scale(&inference);

	execution_builder_init(builder, execution, program, lists_instructions);
	for (uint32_t i = 0; i < count; i++)
		if (program->functions.items[i].graph.blocks.count)
			add_function(&inference, i);
	add_calls(&inference);
	execution->count_per_sample = execution->parts.count ? inference.scale / o->value_per_sample : 1;

	for (size_t i = 0; i < count; i++)
		function_flow_deinit(&inference.flows[i]);
	free(inference.flows);
	free(inference.shares);
	observations_deinit(&inference.observations);
}
