#include "pgo/counts/program_graph.h"

#include "base/os/parallel.h"

void program_graph_init(struct program_graph *p, struct profile *profile, unsigned jobs)
{
	*p = (struct program_graph){profile, jobs, .code = xcalloc(profile->modules.count, sizeof *p->code)};
}

void program_graph_deinit(struct program_graph *p)
{
	vec_each (function, &p->functions)
		flow_graph_deinit(&function->graph);
	vec_free(&p->functions);
	pair_map_deinit(&p->function_by_part);
	for (size_t i = 0; i < p->profile->modules.count; i++)
		if (p->code[i].object)
			program_code_close(&p->code[i]);
	free(p->code);
}

static uint32_t find_part(const struct program_graph *p, const struct location *location, uint64_t *address)
{
	if (location->module == NO_ID || location->offset == NO_OFFSET)
		return NO_ID;
	const struct program_code *code = &p->code[location->module];
	if (!code->object || !layout_address(&code->segments, location->offset, address))
		return NO_ID;
	return function_map_find(&code->functions, *address);
}

uint32_t program_graph_part_at(const struct program_graph *p, uint32_t location)
{
	uint64_t address;
	return find_part(p, &p->profile->locations.items[location], &address);
}

void program_graph_add(struct program_graph *p, uint32_t module, uint32_t part)
{
	const struct function_part *found = part == NO_ID ? NULL : &p->code[module].functions.parts.items[part];
	if (!found || found->is_stub || pair_map_get(&p->function_by_part, module, found->function) != NO_ID)
		return;
	pair_map_put(&p->function_by_part, module, found->function, p->functions.count);
	vec_push(&p->functions, (struct decoded_function){.module = module, .part = found->function});
}

static void decode_function(void *context, size_t index, unsigned worker)
{
	(void)worker;
	struct program_graph *p = context;
	struct decoded_function *function = &p->functions.items[p->decoded_count + index];
	const struct program_code *code = &p->code[function->module];
	flow_graph_decode(&function->graph, code->object, &code->functions, function->part);
}

void program_graph_decode(struct program_graph *p)
{
	parallel_for(p->jobs, p->functions.count - p->decoded_count, decode_function, p);
	p->decoded_count = p->functions.count;
}

uint32_t program_graph_function(const struct program_graph *p, uint32_t module, uint32_t part)
{
	if (part == NO_ID)
		return NO_ID;
	uint32_t found =
		pair_map_get(&p->function_by_part, module, p->code[module].functions.parts.items[part].function);
	return found != NO_ID && p->functions.items[found].graph.blocks.count ? found : NO_ID;
}

struct code_place program_graph_locate(const struct program_graph *p, uint32_t location)
{
	const struct location *where = &p->profile->locations.items[location];
	uint64_t address = 0;
	uint32_t function = program_graph_function(p, where->module, find_part(p, where, &address));
	uint32_t instruction =
		function == NO_ID ? NO_ID : flow_graph_instruction_at(&p->functions.items[function].graph, address);
	return (struct code_place){instruction == NO_ID ? NO_ID : function, instruction};
}

uint32_t program_graph_call_at(const struct program_graph *p, struct code_place place)
{
	if (place.function == NO_ID)
		return NO_ID;
	const struct flow_graph *graph = &p->functions.items[place.function].graph;
	size_t low = 0, high = graph->calls.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (graph->calls.items[middle].instruction < place.instruction)
			low = middle + 1;
		else
			high = middle;
	}
	return low < graph->calls.count && graph->calls.items[low].instruction == place.instruction ? (uint32_t)low
												    : NO_ID;
}
