#include "compare/difference.h"

#include <math.h>

#include "profile/columns.h"
#include "profile/counting.h"
#include "profile/merge.h"
#include "profile/samples.h"

static struct profile *merged(struct profile *base, const struct profile *new, struct warnings *warnings,
			      struct error *err)
{
	struct profile *both = profile_copy(new);
	uint64_t dropped = 0;
	if (profile_merge(both, base, &dropped, warnings, err) &&
	    (!both->overflowed || error_set(err, ERR_UNSUPPORTED, "a sum of values does not fit into 64 bits")))
		return both;
	profile_destroy(both);
	return NULL;
}

/* pprof takes its percentages from the samples that have this label. */
static void label_as_base(struct profile *base)
{
	VEC(struct label) labels = {0};
	struct label mark = {.key = profile_intern(base, "pprof::base"), .text = profile_intern(base, "true")};
	vec_each (sample, &base->samples) {
		size_t count;
		const struct label *own = profile_labels(base, sample->labels, &count);
		labels.count = 0;
		vec_append(&labels, own, count);
		vec_push(&labels, mark);
		sample->labels = profile_add_labels(base, labels.items, labels.count);
	}
	vec_free(&labels);
	profile_drop_sample_index(base);
}

/* Each value takes over the rounding error of the one before, so that the totals agree. */
static void scale_column(struct profile *profile, uint32_t column, uint64_t total)
{
	double factor = (double)total / (double)MAX(profile_column_total(profile, column), 1), owed = 0;
	for (size_t row = 0; row < profile->samples.count; row++) {
		int64_t *value = &profile_values(profile, row)[column];
		owed += (double)*value * factor;
		*value = llround(MAX(MIN(owed, 0x1p62), -0x1p62));
		owed -= (double)*value;
	}
}

struct profile *difference_subtract(struct profile *base, struct profile *new, bool normalize,
				    struct warnings *warnings, struct error *err)
{
	for (uint32_t i = 0; normalize && i < base->columns.count; i++) {
		struct value_type column = base->columns.items[i];
		uint32_t same =
			profile_find_column(new, profile_text(base, column.type), profile_text(base, column.unit));
		if (same != NO_ID)
			scale_column(base, i, profile_column_total(new, same));
	}
	vec_each (value, &base->values)
		*value = -MAX(*value, -INT64_MAX);
	label_as_base(base);
	return merged(base, new, warnings, err);
}

static void move_to_side(struct profile *profile, size_t side)
{
	string_id unit = profile_intern(profile, "count");
	struct value_type columns[] = {{profile_intern(profile, "base"), unit}, {profile_intern(profile, "new"), unit}};
	uint32_t origins[] = {NO_ID, NO_ID};
	origins[side] = profile_default_column(profile);
	profile_set_columns(profile, columns, origins, ARRAY_SIZE(columns));
	profile->default_column = 0;
}

struct profile *difference_side_by_side(struct profile *base, struct profile *new, struct warnings *warnings,
					struct error *err)
{
	move_to_side(base, 0);
	move_to_side(new, 1);
	return merged(base, new, warnings, err);
}
