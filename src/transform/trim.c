#include "transform/trim.h"

#include "profile/counting.h"
#include "profile/samples.h"

struct depth_limit {
	uint64_t depth;
	struct trim_outcome *outcome;
};

static bool cut_stack(void *context, struct sample *sample, int64_t *values)
{
	const struct depth_limit *limit = context;
	(void)values;
	if (sample->depth > limit->depth) {
		limit->outcome->samples_cut += sample->count;
		limit->outcome->frames_cut += sample->count * (sample->depth - limit->depth);
		sample->depth = (uint32_t)limit->depth;
	}
	return true;
}

void transform_max_depth(struct profile *profile, uint64_t depth, struct trim_outcome *outcome)
{
	profile_edit_samples(profile, cut_stack, &(struct depth_limit){depth, outcome});
}

struct weighed_stack {
	double share; /* the largest that it has of any column */
	uint32_t sample;
};

static int compare_stacks(const void *a, const void *b)
{
	const struct weighed_stack *left = a, *right = b;
	int order = COMPARE(left->share, right->share);
	return order ? order : COMPARE(left->sample, right->sample);
}

/* Takes the row out of the budgets if it fits them all. */
static bool spend(uint64_t *budgets, const int64_t *values, size_t columns)
{
	for (size_t i = 0; i < columns; i++)
		if (magnitude(values[i]) > budgets[i])
			return false;
	for (size_t i = 0; i < columns; i++)
		budgets[i] -= magnitude(values[i]);
	return true;
}

static bool is_kept(void *context, struct sample *sample, int64_t *values)
{
	const bool **next_is_dropped = context;
	(void)sample;
	(void)values;
	return !*(*next_is_dropped)++;
}

/*
 * Each column may lose `percent` of its total. Stacks are tried from the lightest up, and one is dropped only if it
 * fits what is left of every column's budget, so a rare event is not trimmed away beside a frequent one.
 */
uint64_t transform_trim(struct profile *profile, double percent, struct trim_outcome *outcome)
{
	size_t count = profile->samples.count, columns = profile->columns.count;
	AUTO_FREE uint64_t *budgets = xcalloc(columns, sizeof *budgets);
	AUTO_FREE struct weighed_stack *stacks = xcalloc(count, sizeof *stacks);
	for (uint32_t column = 0; column < columns; column++) {
		uint64_t total = MIN(profile_column_total(profile, column), INT64_MAX);
		budgets[column] = (uint64_t)((double)total * percent / 100);
		for (uint32_t i = 0; i < count; i++) {
			double share =
				total ? (double)magnitude(profile_values(profile, i)[column]) / (double)total : 0;
			stacks[i] = (struct weighed_stack){MAX(stacks[i].share, share), i};
		}
	}
	sort_items(stacks, count, sizeof *stacks, compare_stacks);
	AUTO_FREE bool *is_dropped = xcalloc(count, sizeof *is_dropped);
	for (size_t i = 0; i < count; i++) {
		is_dropped[stacks[i].sample] = spend(budgets, profile_values(profile, stacks[i].sample), columns);
		outcome->stacks_dropped += is_dropped[stacks[i].sample];
	}
	const bool *next = is_dropped;
	return profile_edit_samples(profile, is_kept, &next);
}
