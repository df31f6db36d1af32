/*
 * The counts of all lines, inlined ones too, are added up from the largest down. When the sum reaches a cutoff's share
 * of the total, the last count added is that percentile's least. Equal counts are added together, since a threshold
 * cannot part them.
 */
#include "writers/gcc_summary.h"

enum { MILLION = 1000000 };

/* GCC takes the first that reaches its parameter hot-bb-count-ws-permille, which is 990 by default. */
static const uint32_t cutoffs[GCC_PERCENTILES] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
						  800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};

static void gather_counts(const struct instance *instance, u64_vec *counts)
{
	vec_each (line, &instance->lines)
		if (line->count)
			vec_push(counts, line->count);
	vec_each (child, &instance->inlined)
		gather_counts(*child, counts);
}

/* Rounded up, and in two parts so that no product overflows. */
static uint64_t share_of(uint64_t total, uint32_t cutoff)
{
	return total / MILLION * cutoff + (total % MILLION * cutoff + MILLION - 1) / MILLION;
}

static void find_percentiles(struct gcc_summary *summary, const u64_vec *rising)
{
	size_t left = rising->count;
	uint64_t sum = 0, least = 0;
	for (size_t i = 0; i < GCC_PERCENTILES; i++) {
		uint64_t share = share_of(summary->total, cutoffs[i]);
		while (left && (sum < share || rising->items[left - 1] == least)) {
			least = rising->items[--left];
			sum = add_saturating(sum, least);
		}
		/* GCC 16 takes a call for hot only above the threshold, and a whole loop may have just that count. */
		summary->percentiles[i] =
			(struct gcc_percentile){cutoffs[i], least - (least > 1), rising->count - left};
	}
}

struct gcc_summary gcc_summary_of(const struct sample_tree *tree)
{
	u64_vec counts = {0};
	gather_counts(&tree->root, &counts);
	vec_sort_by_key(&counts);
	struct gcc_summary summary = {.total = tree->root.total,
				      .max_count = counts.count ? counts.items[counts.count - 1] : 0,
				      .counts = counts.count,
				      .functions = tree->root.inlined.count};
	vec_each (function, &tree->root.inlined)
		summary.max_head_count = MAX(summary.max_head_count, (*function)->head);
	find_percentiles(&summary, &counts);
	vec_free(&counts);
	return summary;
}
