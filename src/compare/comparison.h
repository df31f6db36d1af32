/* How alike two profiles are, and which functions' shares changed by more than sampling explains. */
#pragma once

#include <math.h>

#include "compare/shares.h"

/* All are shares, from 0 to 1. */
struct change {
	const char *name;
	double base, new;
	double noise; /* the largest difference that chance explains */
};

typedef VEC(struct change) change_vec;

/* Zeroed when empty. Points into the shares. */
struct comparison {
	double function_overlap;
	double call_overlap;    /* if has_calls */
	bool has_calls;         /* in either profile */
	change_vec self, total; /* the largest first */
};

void comparison_init(struct comparison *comparison, const struct shares *shares);
void comparison_deinit(struct comparison *comparison);

static inline bool change_is_significant(const struct change *change)
{
	return fabs(change->new - change->base) > change->noise;
}

/* Negative unless the share grew significantly. */
static inline double change_growth_beyond_noise(const struct change *change)
{
	return change->new - change->base - change->noise;
}
