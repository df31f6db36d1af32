/* Which columns count samples, in profiles of ours and of perf_to_profile, and to which event each column belongs. */
#pragma once

#include "profile/profile.h"

bool column_counts_samples(const struct profile *profile, uint32_t column);
/* For the caller to free: "cycles" for cycles/count, cycles_samples/count, cycles_sample/count and cycles_event/count.
 */
char *column_event_name(const struct profile *profile, uint32_t column);
/* Where the event's name ends in a column's type: at a suffix such as "_samples", or else at the end. */
const char *column_type_suffix(const char *type);

/* Appends the columns that count samples. */
void profile_counting_columns(const struct profile *profile, u32_vec *columns);
/* The recorded samples that a row of values stands for: the sum of those columns, or 1 if there are none. */
uint64_t row_sample_count(const int64_t *values, const u32_vec *counting_columns);

static inline uint64_t magnitude(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* Of the values' magnitudes; it stops at UINT64_MAX. */
uint64_t profile_column_total(const struct profile *profile, uint32_t column);
