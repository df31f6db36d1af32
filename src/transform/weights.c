#include "transform/weights.h"

#include <math.h>

#include "profile/counting.h"
#include "profile/units.h"

enum { SMALLEST_TOTAL = 1000000, BRANCH_HEADROOM = 1 << 10 };

void transform_multiply(struct profile *profile, uint64_t factor)
{
	vec_each (value, &profile->values)
		profile->overflowed |= __builtin_mul_overflow(*value, factor, value);
	vec_each (counted, &profile->branch_counts.list)
		profile->overflowed |= __builtin_mul_overflow(counted->count, factor, &counted->count);
}

void normalizer_init(struct normalizer *normalizer, uint64_t sum_of_weights)
{
	*normalizer = (struct normalizer){.unit_total = ((uint64_t)1 << 62) / MAX(sum_of_weights, 1)};
}

void normalizer_deinit(struct normalizer *normalizer)
{
	intern_table_deinit(&normalizer->column_names);
	vec_free(&normalizer->largest_totals);
}

static uint64_t *largest_total_named(struct normalizer *normalizer, const char *column)
{
	uint32_t id = intern_text(&normalizer->column_names, column);
	if (id >= normalizer->largest_totals.count)
		vec_push(&normalizer->largest_totals, SMALLEST_TOTAL);
	return &normalizer->largest_totals.items[id];
}

static uint64_t *largest_total(struct normalizer *normalizer, const struct profile *profile, uint32_t column)
{
	return largest_total_named(normalizer, profile_text(profile, profile->columns.items[column].type));
}

void normalizer_note_total(struct normalizer *normalizer, const char *column, uint64_t total)
{
	uint64_t *largest = largest_total_named(normalizer, column);
	*largest = MAX(*largest, total);
}

/* With `keep_total`, each rounding error is handed to the next sample. */
static void scale_column(struct profile *profile, uint32_t column, long double factor, bool keep_total)
{
	long double error = 0;
	if (column == 0) /* counts outnumber samples, so they keep this much of the range free */
		vec_each (counted, &profile->branch_counts.list)
			counted->count = (uint64_t)fminl(ceill((long double)counted->count * factor *
							       (keep_total ? BRANCH_HEADROOM : 1.0L / BRANCH_HEADROOM)),
							 0x1p63L);
	for (size_t i = 0; i < profile->samples.count; i++) {
		int64_t *value = &profile_values(profile, i)[column];
		if (!*value)
			continue;
		long double exact = (long double)*value * factor + error, rounded = roundl(exact);
		rounded = *value > 0 ? fmaxl(rounded, 1) : fminl(rounded, -1);
		error = keep_total ? exact - rounded : 0;
		if (fabsl(rounded) < 0x1p63L)
			*value = (int64_t)rounded;
		else
			profile->overflowed = true;
	}
}

void normalizer_scale_input(struct normalizer *normalizer, struct profile *input, uint64_t weight)
{
	profile_use_finest_units(input);
	for (uint32_t column = 0; column < input->columns.count; column++) {
		uint64_t total = profile_column_total(input, column),
			 *largest = largest_total(normalizer, input, column);
		*largest = MAX(*largest, total);
		if (total)
			scale_column(input, column, (long double)(normalizer->unit_total * weight) / (long double)total,
				     false);
	}
}

void normalizer_finish(struct normalizer *normalizer, struct profile *merged)
{
	for (uint32_t column = 0; column < merged->columns.count; column++)
		scale_column(merged, column,
			     (long double)*largest_total(normalizer, merged, column) /
				     (long double)normalizer->unit_total,
			     true);
}
