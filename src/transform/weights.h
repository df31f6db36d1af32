/* Weighs inputs before they are merged. Values are only ever scaled up, so that no small count rounds to zero. */
#pragma once

#include "profile/profile.h"

void transform_multiply(struct profile *profile, uint64_t factor);

/*
 * Gives each input a total in proportion to its weight. The final scale is known only after the last input, so each is
 * first spread over its share of a fixed, very large total; sums of those do not depend on the order.
 */
struct normalizer {
	uint64_t unit_total; /* of an input of weight 1, until the end */
	struct intern_table column_names;
	u64_vec largest_totals;
};

void normalizer_init(struct normalizer *normalizer, uint64_t sum_of_weights);
/* Takes in an entry of another normalizer, which scaled other inputs of the run. */
void normalizer_note_total(struct normalizer *normalizer, const char *column, uint64_t total);
void normalizer_scale_input(struct normalizer *normalizer, struct profile *input, uint64_t weight);
/* Brings weight 1 down to the largest input's total, or a million if that is more. */
void normalizer_finish(struct normalizer *normalizer, struct profile *merged);
void normalizer_deinit(struct normalizer *normalizer);
