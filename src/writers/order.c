/*
 * The symbols of the code that ran, one a line, in the order to lay them out: lld's --symbol-ordering-file and
 * link.exe's /ORDER. A linker goes by the name alone, so local functions of one name are one node of the call graph.
 * A part that was split off has a section of its own; if it ran it is a node too, and jumps into it count as calls.
 */
#include "writers/order.h"

#include "base/text.h"
#include "writers/call_clusters.h"
#include "writers/linked_binary.h"
#include "writers/sample_tree.h"

struct layout {
	struct call_graph graph;
	u32_vec symbols; /* for each node */
	struct pair_map node_by_symbol;
};

/* Linkers trim each line, and lld takes one that starts with '#' for a comment. There are no escapes. */
static bool can_hold(const char *name)
{
	for (const char *c = name; *c; c++)
		if ((unsigned char)*c < ' ')
			return false;
	return *name != '#' && *name != ' ' && !text_ends_with(name, " ");
}

/* For each part; 0 if it did not run. Branch records see far more of a run than the samples that carry them. */
static uint64_t *count_branches_by_part(const struct execution *execution)
{
	uint64_t *counts = xcalloc(execution->parts.count, sizeof *counts);
	for (size_t i = 0; i < execution->parts.count; i++)
		counts[i] = execution->parts.items[i].entries;
	vec_each (branch, &execution->branches) {
		bool is_call = branch->kind == BRANCH_CALL || branch->kind == BRANCH_TAIL_CALL;
		uint32_t part = is_call ? branch->from_part : branch->to_part;
		counts[part] = add_saturating(counts[part], branch->count);
	}
	return counts;
}

static uint32_t add_to_node(struct layout *layout, string_id symbol, uint64_t size, uint64_t heat)
{
	uint32_t index = pair_map_get(&layout->node_by_symbol, 0, symbol);
	if (index == NO_ID) {
		index = (uint32_t)layout->symbols.count;
		pair_map_put(&layout->node_by_symbol, 0, symbol, index);
		vec_push(&layout->symbols, symbol);
		vec_push(&layout->graph.nodes, (struct call_node){0});
	}
	struct call_node *node = &layout->graph.nodes.items[index];
	node->size = add_saturating(node->size, MAX(size, 1));
	node->heat = add_saturating(node->heat, heat);
	return index;
}

static void build_graph(struct layout *layout, const struct profile *profile, const struct execution *execution)
{
	AUTO_FREE uint64_t *branches = count_branches_by_part(execution);
	AUTO_FREE uint32_t *nodes = xcalloc(execution->parts.count, sizeof *nodes);
	for (size_t i = 0; i < execution->parts.count; i++) {
		const struct executed_part *part = &execution->parts.items[i];
		const struct executed_part *named = linked_binary_named_part(execution, part);
		bool is_listed = (part->samples || branches[i]) &&
				 linked_binary_judge_part(profile, named, can_hold) == FATE_WRITTEN;
		uint64_t heat = execution->is_recorded ? branches[i] : part->samples;
		nodes[i] = is_listed ? add_to_node(layout, named->symbol, part->size, heat) : NO_ID;
	}
	vec_each (branch, &execution->branches) {
		if (branch->to_part == NO_ID || branch->to_part == branch->from_part)
			continue;
		/* A jump back from a part that was split off must not put the function behind that part. */
		bool is_back = branch->to_part == execution->parts.items[branch->from_part].function;
		struct call_arc arc = {nodes[branch->from_part], nodes[branch->to_part], branch->count};
		if (!is_back && arc.caller != NO_ID && arc.callee != NO_ID && arc.caller != arc.callee)
			vec_push(&layout->graph.arcs, arc);
	}
}

static bool order_write(const struct profile *profile, const struct write_request *request, struct output *output,
			struct error *err)
{
	if (!linked_binary_find(profile, request->execution, "order", can_hold, err))
		return false;
	struct layout layout = {0};
	u32_vec order = {0};
	text_buffer text = {0};
	build_graph(&layout, profile, request->execution);
	call_clusters_order(&layout.graph, &order);
	vec_each (node, &order)
		text_append(&text, "%s\n", profile_text(profile, layout.symbols.items[*node]));
	bool ok = output_write(output, text.items, text.count, err);
	vec_free(&text);
	vec_free(&order);
	vec_free(&layout.graph.nodes);
	vec_free(&layout.graph.arcs);
	vec_free(&layout.symbols);
	pair_map_deinit(&layout.node_by_symbol);
	return ok;
}

static void order_judge_leaves(const struct profile *profile, const struct write_request *request,
			       enum sample_fate *fates)
{
	linked_binary_judge_leaves(profile, request, can_hold, fates);
}

const struct writer order_writer = {
	.name = "order",
	.extension = ".order",
	.describes_one_program = true,
	.counts = COUNTS_BY_SYMBOL,
	.only_column = sample_tree_column,
	.judge_leaves = order_judge_leaves,
	.write = order_write,
};
