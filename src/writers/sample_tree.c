#include "writers/sample_tree.h"

static uint64_t first_count(const struct instance *instance, uint64_t *first_position)
{
	uint64_t head = 0, ignored;
	*first_position = UINT64_MAX;
	vec_each (line, &instance->lines) {
		if (line->count && position_order(line->position) < *first_position) {
			*first_position = position_order(line->position);
			head = line->count;
		}
	}
	vec_each (child, &instance->inlined) {
		uint64_t position = position_order((*child)->site),
			 count = position <= *first_position ? first_count(*child, &ignored) : 0;
		if (count) {
			head = position == *first_position ? MAX(head, count) : count;
			*first_position = position;
		}
	}
	return head;
}

uint64_t instance_first_count(const struct instance *instance)
{
	uint64_t position;
	return first_count(instance, &position);
}

static int compare_targets(const void *a, const void *b)
{
	const struct call_target *left = a, *right = b;
	return left->count != right->count ? COMPARE(right->count, left->count) : strcmp(left->name, right->name);
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(position_order(((const struct line_count *)a)->position),
		       position_order(((const struct line_count *)b)->position));
}

static int compare_instances(const void *a, const void *b)
{
	const struct instance *left = *(struct instance *const *)a, *right = *(struct instance *const *)b;
	if (position_order(left->site) != position_order(right->site))
		return COMPARE(position_order(left->site), position_order(right->site));
	return left->total != right->total ? COMPARE(right->total, left->total) : strcmp(left->name, right->name);
}

static void instance_deinit(struct instance *instance)
{
	vec_each (line, &instance->lines)
		vec_free(&line->targets);
	vec_each (child, &instance->inlined) {
		instance_deinit(*child);
		free(*child);
	}
	vec_free(&instance->lines);
	vec_free(&instance->inlined);
}

/* Returns the sum of their counts. */
static uint64_t finish_lines(struct instance *instance, enum tree_dialect dialect)
{
	uint64_t sum = 0;
	size_t kept = 0;
	vec_each (line, &instance->lines) {
		/* Clang gives each call on a line a discriminator of its own, so these calls are all one. */
		if (dialect == FOR_LLVM)
			line->count = MAX(line->count, line->calls);
		sum = add_saturating(sum, line->count);
		vec_sort(&line->targets, compare_targets);
		if (line->is_counted)
			instance->lines.items[kept++] = *line;
	}
	instance->lines.count = kept;
	vec_sort(&instance->lines, compare_lines);
	return sum;
}

/*
 * An inlined call that never ran stays, to say so. A function that was only called stays for LLVM; GCC would take all
 * of its body for cold.
 */
static bool is_worth_writing(const struct instance *instance, bool is_outermost, enum tree_dialect dialect)
{
	if (is_outermost)
		return instance->total || (instance->head && dialect == FOR_LLVM);
	return instance->total || instance->lines.count || instance->inlined.count;
}

/* Sums, sorts, and drops what has no counts. GCC's file has no totals: it adds the lines up itself. */
static void finish(struct instance *instance, enum tree_dialect dialect)
{
	uint64_t line_sum = finish_lines(instance, dialect);
	if (dialect != FOR_LLVM)
		instance->total = line_sum;
	size_t kept = 0;
	vec_each (child, &instance->inlined) {
		finish(*child, dialect);
		instance->total = add_saturating(instance->total, (*child)->total);
		if (is_worth_writing(*child, !instance->name, dialect)) {
			instance->inlined.items[kept++] = *child;
		} else {
			instance_deinit(*child);
			free(*child);
		}
	}
	instance->inlined.count = kept;
	vec_sort(&instance->inlined, compare_instances);
}

void sample_tree_finish(struct sample_tree *tree, enum tree_dialect dialect)
{
	finish(&tree->root, dialect);
}

void sample_tree_deinit(struct sample_tree *tree)
{
	instance_deinit(&tree->root);
	intern_table_deinit(&tree->names);
}

uint32_t sample_tree_column(const struct profile *profile)
{
	(void)profile;
	return 0;
}
