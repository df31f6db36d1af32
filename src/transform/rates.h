/*
 * A compiler reads counts of samples, so of two inputs with equal CPU time, the one sampled 40 times as often would
 * weigh 40 times as much. Once they are merged, the counts are therefore restated from the column of CPU time, as if
 * all had been sampled at the highest rate. That also mends a profile that was merged earlier. The `count` of each
 * sample stays what was recorded.
 */
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"

/* Of the inputs so far. A zeroed one has seen none. */
struct sampling_rates {
	double shortest_period, longest_period; /* in nanoseconds or in cycles */
	bool has_clock, has_cycles, has_unknown;
	uint64_t shortest_branch_period; /* 0 if no input has branch counts */
};

/* For each of several inputs, before it is merged. Its branch counts are too large until rates_equalize. */
void rates_add_input(struct sampling_rates *rates, struct profile *input);
/* Takes in what was seen of other inputs of the run. */
void rates_add_all(struct sampling_rates *rates, const struct sampling_rates *more);
/* If the profile has only counts, but says how long each stands for, adds cpu/nanoseconds. */
void rates_add_time_column(struct profile *profile);
/* Warns if the inputs' CPU time cannot be compared. */
void rates_equalize(const struct sampling_rates *rates, struct profile *merged, struct warnings *warnings);
