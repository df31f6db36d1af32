#include "profile/counting.h"

#include "base/text.h"

bool column_counts_samples(const struct profile *profile, uint32_t column)
{
	const char *type = profile_text(profile, profile->columns.items[column].type);
	return text_equal(profile_text(profile, profile->columns.items[column].unit), "count") &&
	       (text_equal(type, "samples") || text_ends_with(type, "_samples") || text_ends_with(type, "_sample"));
}

const char *column_type_suffix(const char *type)
{
	static const char *const suffixes[] = {"_samples", "_sample", "_event"};
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (text_ends_with(type, suffixes[i]))
			return type + strlen(type) - strlen(suffixes[i]);
	return type + strlen(type);
}

char *column_event_name(const struct profile *profile, uint32_t column)
{
	const char *type = profile_text(profile, profile->columns.items[column].type);
	if (text_equal(type, "samples") && profile->period_type.type)
		type = profile_text(profile, profile->period_type.type);
	return xstrndup(type, (size_t)(column_type_suffix(type) - type));
}

void profile_counting_columns(const struct profile *profile, u32_vec *columns)
{
	for (uint32_t i = 0; i < profile->columns.count; i++)
		if (column_counts_samples(profile, i))
			vec_push(columns, i);
}

uint64_t row_sample_count(const int64_t *values, const u32_vec *counting_columns)
{
	uint64_t count = !counting_columns->count;
	vec_each (column, counting_columns)
		count = add_saturating(count, magnitude(values[*column]));
	return count;
}

uint64_t profile_column_total(const struct profile *profile, uint32_t column)
{
	uint64_t total = 0;
	for (size_t i = 0; i < profile->samples.count; i++)
		total = add_saturating(total, magnitude(profile_values(profile, i)[column]));
	return total;
}
