/*
 * Counts for code that could not be decoded, where time has to stand in for frequency: a line counts its samples, a
 * call's target the samples whose stacks pass through it, and a function's head is the count of its first line.
 */
#include "writers/sample_tree_stacks.h"

#include <math.h>

#include "profile/labels.h"

static bool is_covered(const struct execution *execution, uint32_t location)
{
	return location < execution->covers.count && execution->covers.items[location];
}

static uint64_t count_of(int64_t samples, const struct execution *execution)
{
	if (execution->count_per_sample == 1) /* exact, beyond a double's digits too */
		return (uint64_t)samples;
	return (uint64_t)MIN(ceil((double)samples * execution->count_per_sample), 0x1p63);
}

static void gather_stacks(const struct sample_tree_builder *b, const struct execution *execution,
			  struct branch_counts *counts)
{
	const struct profile *profile = b->profile;
	for (size_t s = 0; s < profile->samples.count; s++) {
		const struct sample *sample = &profile->samples.items[s];
		const uint32_t *frames = sample->frames;
		int64_t samples = profile_values(profile, s)[sample_tree_column(profile)];
		uint64_t count = count_of(MAX(samples, 0), execution);
		bool skips_caller = labels_say_caller_is_skipped(profile, sample->labels);
		for (uint32_t i = 0; count && i < sample->depth; i++) {
			const struct module *module = profile_module_of(profile, frames[i]);
			bool is_wanted = module && b->is_program[module - profile->modules.items];
			if (is_wanted && i == 0 && !is_covered(execution, frames[0]))
				branch_counts_add(counts, (struct branch_count){frames[0], NO_ID, .count = count});
			if (is_wanted && i + 1 < sample->depth && !skips_caller &&
			    !is_covered(execution, frames[i + 1]))
				branch_counts_add(counts,
						  (struct branch_count){frames[i + 1], frames[i], .count = count});
			skips_caller &= module && module->in_kernel;
		}
	}
}

static void count_leaf(struct sample_tree_builder *b, const struct branch_count *leaf)
{
	uint64_t growth = tree_count_instruction(b, leaf->from, leaf->count);
	struct instance *instance = tree_place(b, leaf->from)->innermost;
	if (growth)
		instance->total = add_saturating(instance->total, growth);
}

/* A call is seldom sampled itself, but ran about as often as what it called was entered. */
static void count_call(struct sample_tree_builder *b, const struct branch_count *call, bool knows_entries)
{
	struct call_target *target = tree_call_target(b, call->from, call->to);
	if (!target)
		return;
	uint64_t head = MAX(tree_place(b, call->to)->outermost->head, 1);
	target->count = add_saturating(target->count, call->count);
	if (knows_entries)
		target->count = MIN(target->count, head);
	const struct count_destination *site = tree_place(b, call->from);
	struct line_count *line = &site->innermost->lines.items[site->line];
	uint64_t growth = MAX(line->count, MIN(target->count, head)) - line->count;
	line->count += growth;
	line->is_counted = true;
	site->innermost->total = add_saturating(site->innermost->total, growth);
	site->outermost->head = MAX(site->outermost->head, 1);
}

void tree_count_stacks(struct sample_tree_builder *b, const struct execution *execution)
{
	struct branch_counts counts = {0};
	gather_stacks(b, execution, &counts);
	vec_each (counted, &counts.list)
		if (counted->to == NO_ID)
			count_leaf(b, counted);
	vec_each (function, &b->tree->root.inlined)
		if (!(*function)->head)
			(*function)->head = instance_first_count(*function);
	vec_each (counted, &counts.list)
		if (counted->to != NO_ID)
			count_call(b, counted, is_covered(execution, counted->to));
	branch_counts_deinit(&counts);
}
