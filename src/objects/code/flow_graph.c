/* The function is listed (listing.h), its indirect jumps are resolved, and the listing is cut into blocks. */
#include "objects/code/flow_graph.h"

#include <elf.h>

#include "objects/code/indirect_jumps.h"

enum { MAX_LISTINGS = 4 };

bool flow_graph_knows_machine(uint16_t machine)
{
	return machine == EM_X86_64 || machine == EM_AARCH64;
}

static bool ends_block(const struct listed *listed)
{
	return !listed->goes_on || listed->decoded.operation == OPERATION_BRANCH;
}

static enum block_exit exit_of(const struct listed *last)
{
	const struct decoded *d = &last->decoded;
	if (last->is_tail_call)
		return EXIT_TAIL_CALL;
	if (d->operation == OPERATION_RETURN)
		return EXIT_RETURN;
	if (d->operation == OPERATION_TRAP || last->never_returns)
		return EXIT_NEVER;
	if (decoded_is_direct_jump(d))
		return last->target == NO_ID ? EXIT_UNKNOWN : EXIT_NONE;
	return last->goes_on || last->table != NO_ID ? EXIT_NONE : EXIT_UNKNOWN;
}

static void add_instruction(struct flow_graph *graph, const struct listed *listed)
{
	const struct decoded *d = &listed->decoded;
	if (decoded_is_call(d) || listed->is_tail_call)
		vec_push(&graph->calls, (struct flow_call){(uint32_t)graph->instructions.count, listed->is_tail_call,
							   !listed->is_fixed_call, listed->target});
	vec_push(&graph->instructions, (struct flow_instruction){d->address, d->size, d->operation, d->memory,
								 (uint32_t)graph->blocks.count - 1});
	vec_last(&graph->blocks)->instruction_count++;
}

/* Fills in the block of each listed instruction, and the last listed instruction of each block. */
static void cut_blocks(struct flow_graph *graph, const struct listing *listing, uint32_t *block_of, u32_vec *lasts)
{
	const struct listed *previous = NULL; /* unless it was padding */
	vec_reserve(&graph->instructions, listing->code.count);
	for (uint32_t i = 0; i < listing->code.count; i++) {
		const struct listed *listed = &listing->code.items[i];
		bool is_target = listing_marks_of(listing, listed) & (MARK_LABEL | MARK_CASE);
		bool is_filler = listed->decoded.may_be_padding || listed->decoded.operation == OPERATION_TRAP;
		if (is_filler && !is_target && !(previous && previous->goes_on)) {
			previous = NULL;
			continue;
		}
		if (is_target || !previous || ends_block(previous) || previous->part != listed->part) {
			vec_push(&graph->blocks,
				 (struct flow_block){.first_instruction = (uint32_t)graph->instructions.count,
						     .part = listing->parts.items[listed->part].index});
			vec_push(lasts, i);
		}
		add_instruction(graph, listed);
		block_of[i] = (uint32_t)graph->blocks.count - 1;
		*vec_last(lasts) = i;
		previous = listed;
	}
}

static void add_edges(struct flow_graph *graph, const struct listing *listing, const uint32_t *block_of, uint32_t from,
		      const struct listed *last)
{
	struct flow_block *block = &graph->blocks.items[from];
	block->first_edge = (uint32_t)graph->edges.count;
	block->exit = exit_of(last);
	if (last->goes_on)
		vec_push(&graph->edges, (struct flow_edge){from, from + 1, EDGE_FALL_THROUGH});
	bool jumps = decoded_is_direct_jump(&last->decoded) && !last->is_tail_call && last->target != NO_ID;
	if (jumps && !(last->goes_on && block_of[last->target] == from + 1))
		vec_push(&graph->edges, (struct flow_edge){from, block_of[last->target], EDGE_TAKEN});
	struct jump_table table = last->table == NO_ID ? (struct jump_table){0} : listing->tables.items[last->table];
	for (uint32_t i = table.first; i < table.first + table.count; i++)
		vec_push(&graph->edges, (struct flow_edge){from, block_of[listing->cases.items[i]], EDGE_TABLE});
	block->edge_count = (uint32_t)graph->edges.count - block->first_edge;
}

static bool build(struct flow_graph *graph, const struct listing *listing)
{
	uint32_t entry = listing_find(listing, listing->entry);
	if (entry == NO_ID)
		return false;
	AUTO_FREE uint32_t *block_of = xcalloc(listing->code.count, sizeof *block_of);
	u32_vec lasts = {0};
	cut_blocks(graph, listing, block_of, &lasts);
	for (uint32_t i = 0; i < lasts.count; i++)
		add_edges(graph, listing, block_of, i, &listing->code.items[lasts.items[i]]);
	graph->entry = block_of[entry];
	vec_free(&lasts);
	return true;
}

bool flow_graph_decode(struct flow_graph *graph, const struct object *object, const struct function_map *map,
		       uint32_t function)
{
	*graph = (struct flow_graph){0};
	if (!flow_graph_knows_machine(object->machine) || function >= map->parts.count)
		return false;
	struct listing listing;
	bool has_code = listing_init(&listing, object, map, map->parts.items[function].function);
	for (unsigned round = 0; has_code && round < MAX_LISTINGS && (!round || listing.has_new_data); round++) {
		listing_fill(&listing);
		indirect_jumps_resolve(&listing);
	}
	has_code = has_code && build(graph, &listing);
	listing_deinit(&listing);
	return has_code;
}

void flow_graph_deinit(struct flow_graph *graph)
{
	vec_free(&graph->instructions);
	vec_free(&graph->blocks);
	vec_free(&graph->edges);
	vec_free(&graph->calls);
}

uint32_t flow_graph_instruction_at(const struct flow_graph *graph, uint64_t address)
{
	size_t before = vec_count_up_to(&graph->instructions, address);
	const struct flow_instruction *found = before ? &graph->instructions.items[before - 1] : NULL;
	return found && address - found->address < found->size ? (uint32_t)before - 1 : NO_ID;
}
