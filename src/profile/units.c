#include "profile/units.h"

#include "base/text.h"

static const struct scaled_unit {
	const char *name, *finest;
	int64_t size;
} units[] = {
	{"nanoseconds", "nanoseconds", 1},
	{"microseconds", "nanoseconds", 1000},
	{"milliseconds", "nanoseconds", 1000000},
	{"seconds", "nanoseconds", 1000000000},
	{"bytes", "bytes", 1},
	{"kilobytes", "bytes", 1 << 10},
	{"megabytes", "bytes", 1 << 20},
};

static const struct scaled_unit *unit_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (text_equal(units[i].name, name))
			return &units[i];
	return NULL;
}

int64_t unit_ratio(const char *coarse, const char *fine)
{
	const struct scaled_unit *large = unit_named(coarse), *small = unit_named(fine);
	return large && small && text_equal(large->finest, small->finest) ? large->size / small->size : 0;
}

void profile_refine_column(struct profile *profile, uint32_t column, const char *unit)
{
	struct value_type *type = &profile->columns.items[column];
	int64_t ratio = unit_ratio(profile_text(profile, type->unit), unit);
	for (size_t i = 0; i < profile->samples.count; i++) {
		int64_t *value = &profile_values(profile, i)[column];
		profile->overflowed |= __builtin_mul_overflow(*value, ratio, value);
	}
	if (profile->period_type.type == type->type && profile->period_type.unit == type->unit) {
		profile->overflowed |= __builtin_mul_overflow(profile->period, ratio, &profile->period);
		profile->period_type.unit = profile_intern(profile, unit);
	}
	type->unit = profile_intern(profile, unit);
}

void profile_use_finest_units(struct profile *profile)
{
	for (uint32_t i = 0; i < profile->columns.count; i++) {
		const struct scaled_unit *unit = unit_named(profile_text(profile, profile->columns.items[i].unit));
		if (unit && unit->size > 1)
			profile_refine_column(profile, i, unit->finest);
	}
}
