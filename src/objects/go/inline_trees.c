/*
 * A function's record gives its inline tree as an offset from gofunc, a field of the runtime's moduledata. Releases
 * move that field without changing the tables' magic, so every pointer in moduledata is a candidate. Functions from
 * all over the program then strike out each candidate under which their tree contradicts their own pc-value table.
 * Exactly one must remain.
 */
#include "objects/go/inline_trees.h"

#include "objects/go/records.h"

enum { CHECKED_TREES = 64, CHECKED_CALLS_PER_TREE = 64 };

/* What the tables say of one function's tree, wherever that lies. */
struct expected_tree {
	struct go_record record;
	uint32_t code_size;
	struct go_pc_values indexes;
	uint32_t call_count;
};

/* False if the function has no inlined code. A tree stores no length, but the code refers to its last entry. */
static bool expect_tree(const struct go_table *table, uint32_t function, struct expected_tree *tree)
{
	if (!go_read_record(table, go_record_offset(table, function), &tree->record) ||
	    tree->record.inline_tree == GO_NO_OFFSET)
		return false;
	tree->code_size = go_entry_offset(table, function + 1) - go_entry_offset(table, function);
	tree->call_count = 1;
	go_values_restart(table, &tree->indexes, tree->record.inline_indexes);
	go_value_at(table, &tree->indexes, tree->code_size);
	vec_each (run, &tree->indexes.runs)
		if (run->value >= 0)
			tree->call_count = MAX(tree->call_count, (uint32_t)run->value + 1);
	return true;
}

/* Zeros would pass for a call, at the function's entry, to the first name in the table. */
static bool is_blank(const struct go_table *table, const struct go_inlined_call *call)
{
	return call->name == (const char *)table->names.data && !call->parent_pc && !call->start_line;
}

/*
 * Each entry has a name, and is called from an instruction of the function. That instruction belongs to the function
 * itself or to an earlier entry, because the compiler lists a parent before its children.
 */
static bool tree_fits(const struct go_table *table, struct cursor function_data, struct expected_tree *tree)
{
	for (uint32_t i = 0; i < MIN(tree->call_count, (uint32_t)CHECKED_CALLS_PER_TREE); i++) {
		struct go_inlined_call call;
		if (!go_read_inlined_call(table, function_data, &tree->record, i, &call) || is_blank(table, &call) ||
		    call.parent_pc >= tree->code_size ||
		    go_value_at(table, &tree->indexes, call.parent_pc) >= (int32_t)i)
			return false;
	}
	return true;
}

static void strike_out(const struct go_table *table, struct expected_tree *tree, struct go_pointers *candidates)
{
	size_t kept = 0;
	for (size_t i = 0; i < candidates->count; i++)
		if (tree_fits(table, candidates->targets[i], tree))
			candidates->targets[kept++] = candidates->targets[i];
	candidates->count = kept;
}

/* Checks the first tree in each of equal stretches of functions. False if the program has no tree at all. */
static bool check_trees(const struct go_table *table, struct go_pointers *candidates)
{
	struct expected_tree tree = {0};
	bool has_trees = false;
	uint32_t stretch = table->function_count / CHECKED_TREES + 1;
	for (uint64_t function = 0; function < table->function_count;) {
		if (!expect_tree(table, (uint32_t)function, &tree)) {
			function++;
			continue;
		}
		has_trees = true;
		strike_out(table, &tree, candidates);
		function += stretch - function % stretch;
	}
	vec_free(&tree.indexes.runs);
	return has_trees;
}

bool go_inline_trees_find(struct go_table *table, const struct go_pointers *pointers, struct error *err)
{
	struct go_pointers candidates = *pointers;
	table->function_data = cursor_over(NULL, 0);
	if (!check_trees(table, &candidates))
		return true;
	if (!candidates.count)
		return error_set(err, ERR_UNSUPPORTED, "Go's inline trees have an unknown layout");
	if (candidates.count > 1)
		return error_set(err, ERR_UNSUPPORTED, "Go's inline trees could be in any of %zu places",
				 candidates.count);
	table->function_data = candidates.targets[0];
	return true;
}
