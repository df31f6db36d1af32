#include "pgo/counts/recorded.h"

struct recorded_function {
	uint64_t *instructions, *edges;
};

struct recording {
	struct program_graph *program;
	const bool *is_program;
	struct execution_builder *builder;
	struct recorded_function *functions;
	struct pair_map edge_by_ends; /* from a function and two of its blocks */
};

static bool is_in_program(const struct profile *profile, const bool *is_program, uint32_t location)
{
	uint32_t module = profile->locations.items[location].module;
	return module != NO_ID && is_program[module];
}

bool recorded_has_counts(const struct profile *profile, const bool *is_program)
{
	vec_each (counted, &profile->branch_counts.list)
		if (counted->to == NO_ID && is_in_program(profile, is_program, counted->from))
			return true;
	return false;
}

static void add_to(uint64_t *sum, uint64_t count)
{
	*sum = add_saturating(*sum, count);
}

static void count_instruction(struct recording *r, const struct branch_count *counted)
{
	struct code_place place = program_graph_locate(r->program, counted->from);
	if (place.function != NO_ID)
		add_to(&r->functions[place.function].instructions[place.instruction], counted->count);
	else if (r->builder->lists_instructions && is_in_program(r->program->profile, r->is_program, counted->from))
		vec_push(&r->builder->execution->instructions,
			 (struct executed_instruction){.location = counted->from, .size = 1, .count = counted->count});
}

static uint32_t last_instruction(const struct flow_block *block)
{
	return block->first_instruction + block->instruction_count - 1;
}

/* The edge that a recorded jump took, or NO_ID. */
static uint32_t edge_of(const struct recording *r, struct code_place from, struct code_place to)
{
	if (from.function == NO_ID || from.function != to.function)
		return NO_ID;
	const struct flow_graph *graph = &r->program->functions.items[from.function].graph;
	uint32_t source = graph->instructions.items[from.instruction].block;
	uint32_t target = graph->instructions.items[to.instruction].block;
	if (last_instruction(&graph->blocks.items[source]) != from.instruction ||
	    graph->blocks.items[target].first_instruction != to.instruction)
		return NO_ID;
	return pair_map_get(&r->edge_by_ends, from.function, (uint64_t)source << 32 | target);
}

static void count_jump(struct recording *r, const struct branch_count *jump)
{
	struct code_place from = program_graph_locate(r->program, jump->from);
	uint32_t edge = edge_of(r, from, program_graph_locate(r->program, jump->to));
	if (edge != NO_ID)
		add_to(&r->functions[from.function].edges[edge], jump->count);
}

/* A block that does not end in a branch leaves no record when it runs on into the next. */
static void add_function(struct recording *r, uint32_t index)
{
	const struct flow_graph *graph = &r->program->functions.items[index].graph;
	struct recorded_function *function = &r->functions[index];
	vec_each (block, &graph->blocks)
		if (block->edge_count == 1 && block->exit == EXIT_NONE &&
		    graph->edges.items[block->first_edge].kind == EDGE_FALL_THROUGH)
			function->edges[block->first_edge] = function->instructions[last_instruction(block)];
	execution_builder_add_function(r->builder, index, function->instructions, function->edges);
}

/* The executed part that a branch enters, or NO_ID. A jump enters one only at a function's first instruction. */
static uint32_t callee_of(struct recording *r, const struct branch_count *branch)
{
	if (!is_in_program(r->program->profile, r->is_program, branch->to))
		return NO_ID;
	const struct location *to = &r->program->profile->locations.items[branch->to];
	const struct program_code *code = &r->program->code[to->module];
	uint32_t index = program_graph_part_at(r->program, branch->to);
	const struct function_part *part = index == NO_ID ? NULL : &code->functions.parts.items[index];
	if (part && part->is_stub)
		return NO_ID;
	if (part && part->function == index && program_code_offset(code, part->address) == to->offset)
		return execution_builder_part(r->builder, to->module, index);
	return branch->is_call && r->builder->lists_instructions ? execution_builder_bare_part(r->builder, branch->to)
								 : NO_ID;
}

static void count_call(struct recording *r, const struct branch_count *branch)
{
	struct code_place site = program_graph_locate(r->program, branch->from);
	if (!branch->is_call && edge_of(r, site, program_graph_locate(r->program, branch->to)) != NO_ID)
		return;
	struct execution *execution = r->builder->execution;
	uint32_t callee = callee_of(r, branch);
	if (callee != NO_ID)
		add_to(&execution->parts.items[callee].entries, branch->count);
	if (site.function != NO_ID && (callee != NO_ID || branch->is_call))
		execution_builder_add_call(r->builder, site, !branch->is_call, callee, branch->count);
	else if (callee != NO_ID && r->builder->lists_instructions &&
		 is_in_program(r->program->profile, r->is_program, branch->from))
		vec_push(&execution->branches, (struct executed_branch){branch->from, branch->to, NO_ID, callee,
									BRANCH_CALL, .count = branch->count});
}

/* A call from code that is not at hand leaves no record, but the run of the first instruction does. */
static void count_unseen_entries(struct recording *r, uint32_t index)
{
	const struct decoded_function *decoded = &r->program->functions.items[index];
	const struct flow_graph *graph = &decoded->graph;
	uint64_t runs = r->functions[index].instructions[graph->blocks.items[graph->entry].first_instruction];
	for (size_t i = 0; i < graph->edges.count; i++)
		if (graph->edges.items[i].to == graph->entry)
			runs -= MIN(runs, r->functions[index].edges[i]);
	uint32_t part = execution_builder_part(r->builder, decoded->module, decoded->part);
	uint64_t *entries = &r->builder->execution->parts.items[part].entries;
	*entries = MAX(*entries, runs);
}

static void decode_functions(struct recording *r)
{
	struct program_graph *program = r->program;
	vec_each (counted, &program->profile->branch_counts.list)
		if (counted->to == NO_ID)
			program_graph_add(program, program->profile->locations.items[counted->from].module,
					  program_graph_part_at(program, counted->from));
	program_graph_decode(program);
	r->functions = xcalloc(program->functions.count, sizeof *r->functions);
	for (uint32_t i = 0; i < program->functions.count; i++) {
		const struct flow_graph *graph = &program->functions.items[i].graph;
		r->functions[i] = (struct recorded_function){xcalloc(graph->instructions.count, sizeof(uint64_t)),
							     xcalloc(graph->edges.count, sizeof(uint64_t))};
		vec_each (edge, &graph->edges)
			pair_map_put(&r->edge_by_ends, i, (uint64_t)edge->from << 32 | edge->to,
				     (size_t)(edge - graph->edges.items));
	}
}

void recorded_count(struct program_graph *program, const bool *is_program, struct execution *execution,
		    bool lists_instructions, struct execution_builder *builder)
{
	struct recording r = {.program = program, .is_program = is_program, .builder = builder};
	const struct branch_counts *counts = &program->profile->branch_counts;
	decode_functions(&r);
	execution_builder_init(builder, execution, program, lists_instructions);
	execution->is_recorded = true;
	vec_each (counted, &counts->list) {
		if (counted->to == NO_ID)
			count_instruction(&r, counted);
		else if (!counted->is_call)
			count_jump(&r, counted);
	}
	for (uint32_t i = 0; i < program->functions.count; i++)
		if (program->functions.items[i].graph.blocks.count)
			add_function(&r, i);
	vec_each (counted, &counts->list)
		if (counted->to != NO_ID)
			count_call(&r, counted);
	for (uint32_t i = 0; i < program->functions.count; i++) {
		/* A compiler's head count is of the recorded calls alone, as llvm-profgen's is. */
		if (program->functions.items[i].graph.blocks.count && !builder->lists_instructions)
			count_unseen_entries(&r, i);
		free(r.functions[i].instructions);
		free(r.functions[i].edges);
	}
	free(r.functions);
	pair_map_deinit(&r.edge_by_ends);
}
