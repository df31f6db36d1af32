/* The distribution of a profile's counts. GCC 16 scales all counts by the largest, and takes from it what is hot. */
#pragma once

#include "writers/sample_tree.h"

/* GCC has room for exactly this many. */
enum { GCC_PERCENTILES = 16 };

/* The `counts` largest counts, of which `min_count` is the least, hold `cutoff` millionths of the total. */
struct gcc_percentile {
	uint32_t cutoff;
	uint64_t min_count, counts;
};

struct gcc_summary {
	uint64_t total, max_count, max_head_count, counts, functions;
	struct gcc_percentile percentiles[GCC_PERCENTILES];
};

struct gcc_summary gcc_summary_of(const struct sample_tree *tree);
