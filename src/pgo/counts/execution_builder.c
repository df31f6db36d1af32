#include "pgo/counts/execution_builder.h"

#include "base/macros.h"

void execution_builder_init(struct execution_builder *b, struct execution *execution,
			    const struct program_graph *program, bool lists_instructions)
{
	*b = (struct execution_builder){execution, program, lists_instructions,
					.first_locations =
						xcalloc(program->functions.count, sizeof *b->first_locations)};
}

static uint32_t add_location(struct execution_builder *b, uint32_t module, uint64_t address)
{
	struct location location = {.module = module,
				    .offset = program_code_offset(&b->program->code[module], address)};
	return profile_append_location(b->program->profile, location);
}

static uint32_t add_part(struct execution_builder *b, struct executed_part part, uint64_t offset)
{
	part.function = (uint32_t)b->execution->parts.count;
	pair_map_put(&b->part_by_offset, part.module, offset, part.function);
	vec_push(&b->execution->parts, part);
	return part.function;
}

uint32_t execution_builder_part(struct execution_builder *b, uint32_t module, uint32_t part)
{
	const struct program_code *code = &b->program->code[module];
	const struct function_part *found = &code->functions.parts.items[part];
	uint64_t offset = program_code_offset(code, found->address);
	uint32_t index = pair_map_get(&b->part_by_offset, module, offset);
	if (index != NO_ID)
		return index;
	struct profile *profile = b->program->profile;
	return add_part(b,
			(struct executed_part){.module = module,
					       .size = found->size,
					       .symbol = profile_intern(profile, found->symbol),
					       .source_file = profile_intern(profile, found->source_file),
					       .is_local = found->is_local,
					       .earlier_namesakes = found->earlier_namesakes,
					       .address = found->address,
					       .entry = add_location(b, module, found->address)},
			offset);
}

uint32_t execution_builder_bare_part(struct execution_builder *b, uint32_t location)
{
	struct location where = b->program->profile->locations.items[location];
	uint32_t index = pair_map_get(&b->part_by_offset, where.module, where.offset);
	return index != NO_ID
		       ? index
		       : add_part(b, (struct executed_part){.module = where.module, .entry = location}, where.offset);
}

uint32_t execution_builder_part_at(struct execution_builder *b, struct code_place place)
{
	const struct decoded_function *function = &b->program->functions.items[place.function];
	uint32_t block = function->graph.instructions.items[place.instruction].block;
	return execution_builder_part(b, function->module, function->graph.blocks.items[block].part);
}

static void add_edge(struct execution_builder *b, uint32_t function, const struct flow_edge *edge, uint64_t count)
{
	const struct flow_block *blocks = b->program->functions.items[function].graph.blocks.items;
	struct code_place from = {function,
				  blocks[edge->from].first_instruction + blocks[edge->from].instruction_count - 1};
	struct code_place to = {function, blocks[edge->to].first_instruction};
	struct executed_branch branch = {.from = b->first_locations[function] + from.instruction,
					 .to = b->first_locations[function] + to.instruction,
					 .kind = edge->kind == EDGE_FALL_THROUGH ? BRANCH_FALL_THROUGH : BRANCH_JUMP,
					 .count = count};
	branch.from_part = execution_builder_part_at(b, from);
	branch.to_part = execution_builder_part_at(b, to);
	vec_push(&b->execution->branches, branch);
}

void execution_builder_add_function(struct execution_builder *b, uint32_t index, const uint64_t *instructions,
				    const uint64_t *edges)
{
	const struct decoded_function *function = &b->program->functions.items[index];
	const struct function_part *parts = b->program->code[function->module].functions.parts.items;
	uint32_t whole = execution_builder_part(b, function->module, function->part);
	for (uint32_t part = function->part; part != NO_ID; part = parts[part].next_part) {
		uint32_t executed = execution_builder_part(b, function->module, part);
		b->execution->parts.items[executed].function = whole;
		b->execution->parts.items[executed].is_counted = true;
	}
	b->first_locations[index] = (uint32_t)b->program->profile->locations.count;
	vec_each (instruction, &function->graph.instructions) {
		uint32_t location = add_location(b, function->module, instruction->address);
		if (b->lists_instructions)
			vec_push(&b->execution->instructions,
				 (struct executed_instruction){
					 .location = location,
					 .size = instruction->size,
					 .count = instructions[instruction - function->graph.instructions.items]});
	}
	for (size_t i = 0; i < function->graph.edges.count && !b->lists_instructions; i++)
		if (edges[i])
			add_edge(b, index, &function->graph.edges.items[i], edges[i]);
}

void execution_builder_add_call(struct execution_builder *b, struct code_place site, bool is_tail, uint32_t callee,
				uint64_t count)
{
	const struct flow_graph *graph = &b->program->functions.items[site.function].graph;
	uint32_t index = program_graph_call_at(b->program, site);
	struct executed_branch call = {.from = b->first_locations[site.function] + site.instruction,
				       .to = callee == NO_ID ? NO_ID : b->execution->parts.items[callee].entry,
				       .from_part = execution_builder_part_at(b, site),
				       .to_part = callee,
				       .kind = is_tail ? BRANCH_TAIL_CALL : BRANCH_CALL,
				       .is_direct = index != NO_ID && !graph->calls.items[index].is_indirect,
				       .count = count};
	if (count)
		vec_push(&b->execution->branches, call);
}

static int compare_parts(const void *a, const void *b, void *context)
{
	const struct executed_part *parts = context;
	const struct executed_part *left = &parts[*(const uint32_t *)a], *right = &parts[*(const uint32_t *)b];
	return left->module != right->module ? COMPARE(left->module, right->module)
					     : COMPARE(left->address, right->address);
}

static void sort_parts(struct execution *execution)
{
	size_t count = execution->parts.count;
	AUTO_FREE struct executed_part *unsorted = xcalloc(count, sizeof *unsorted);
	AUTO_FREE uint32_t *order = xcalloc(count, sizeof *order);
	AUTO_FREE uint32_t *moved_to = xcalloc(count, sizeof *moved_to);
	for (uint32_t i = 0; i < count; i++) {
		unsorted[i] = execution->parts.items[i];
		order[i] = i;
	}
	sort_items_with(order, count, sizeof *order, compare_parts, unsorted);
	for (uint32_t i = 0; i < count; i++) {
		execution->parts.items[i] = unsorted[order[i]];
		moved_to[order[i]] = i;
	}
	vec_each (part, &execution->parts)
		part->function = moved_to[part->function];
	vec_each (branch, &execution->branches) {
		branch->from_part = branch->from_part == NO_ID ? NO_ID : moved_to[branch->from_part];
		branch->to_part = branch->to_part == NO_ID ? NO_ID : moved_to[branch->to_part];
	}
}

void execution_builder_finish(struct execution_builder *b)
{
	sort_parts(b->execution);
	free(b->first_locations);
	pair_map_deinit(&b->part_by_offset);
}
