#include "profile/columns.h"

#include "base/text.h"
#include "profile/counting.h"
#include "profile/event_name.h"
#include "profile/samples.h"

static bool keeps_all_in_place(const struct profile *profile, const uint32_t *origins, size_t count)
{
	bool is_same = count == profile->columns.count;
	for (size_t i = 0; i < count; i++)
		is_same &= origins[i] == i;
	return is_same;
}

static void move_values(struct profile *profile, const uint32_t *origins, size_t count)
{
	int64_t *values = xcalloc(profile->samples.count, count * sizeof *values);
	for (size_t sample = 0; sample < profile->samples.count; sample++)
		for (size_t i = 0; i < count; i++)
			if (origins[i] != NO_ID)
				values[sample * count + i] = profile_values(profile, sample)[origins[i]];
	vec_free(&profile->values);
	profile->values.items = values;
	profile->values.count = profile->values.capacity = profile->samples.count * count;
}

void profile_set_columns(struct profile *profile, const struct value_type *columns, const uint32_t *origins,
			 size_t count)
{
	if (!keeps_all_in_place(profile, origins, count))
		move_values(profile, origins, count);
	string_id old_default = profile->default_column;
	profile->default_column = 0;
	for (size_t i = 0; i < count && old_default && !profile->default_column; i++)
		if (origins[i] != NO_ID && profile->columns.items[origins[i]].type == old_default)
			profile->default_column = columns[i].type;
	profile->columns.count = 0;
	vec_append(&profile->columns, columns, count);
}

struct column_choice {
	const uint32_t *origins;
	size_t count, old_count;
};

static bool has_chosen_value(void *context, struct sample *sample, int64_t *values)
{
	const struct column_choice *choice = context;
	(void)sample;
	for (size_t i = 0; i < choice->count; i++)
		if (values[choice->origins[i]])
			return true;
	for (size_t i = 0; i < choice->old_count; i++)
		if (values[i])
			return false;
	return true;
}

uint64_t profile_keep_columns(struct profile *profile, const struct value_type *columns, const uint32_t *origins,
			      size_t count)
{
	struct column_choice choice = {origins, count, profile->columns.count};
	uint64_t dropped = 0;
	if (keeps_all_in_place(profile, origins, count))
		profile_note_changed_samples(profile); /* another tool's may come twice */
	else
		dropped = profile_shorten_samples(profile, has_chosen_value, &choice);
	profile_set_columns(profile, columns, origins, count);
	return dropped;
}

struct value_type profile_add_column(struct profile *profile, const char *type, const char *unit)
{
	vec_push(&profile->columns, (struct value_type){profile_intern(profile, type), profile_intern(profile, unit)});
	return *vec_last(&profile->columns);
}

uint32_t profile_find_column(const struct profile *profile, const char *type, const char *unit)
{
	for (uint32_t i = 0; i < profile->columns.count; i++) {
		struct value_type column = profile->columns.items[i];
		if (text_equal(profile_text(profile, column.type), type) &&
		    (!unit || text_equal(profile_text(profile, column.unit), unit)))
			return i;
	}
	return NO_ID;
}

char *column_type_standard(const char *type)
{
	const char *suffix = column_type_suffix(type);
	AUTO_FREE char *event = xstrndup(type, (size_t)(suffix - type));
	AUTO_FREE char *standard = event_name_standard(event);
	return text_format("%s%s", standard, suffix);
}

uint32_t profile_find_column_by_event(const struct profile *profile, const char *type, const char *unit)
{
	AUTO_FREE char *wanted = column_type_standard(type);
	uint32_t found = NO_ID;
	for (uint32_t i = 0; i < profile->columns.count; i++) {
		struct value_type column = profile->columns.items[i];
		AUTO_FREE char *standard = column_type_standard(profile_text(profile, column.type));
		if (!text_equal(standard, wanted) || (unit && !text_equal(profile_text(profile, column.unit), unit)))
			continue;
		if (found != NO_ID)
			return NO_ID;
		found = i;
	}
	return found;
}

uint32_t profile_default_column(const struct profile *profile)
{
	uint32_t named = profile_find_column(profile, profile_text(profile, profile->default_column), NULL);
	return profile->default_column && named != NO_ID ? named : (uint32_t)profile->columns.count - 1;
}

char *profile_describe_columns(const struct profile *profile)
{
	text_buffer text = {0};
	vec_each (column, &profile->columns)
		text_append(&text, "%s%s/%s", text.count ? ", " : "", profile_text(profile, column->type),
			    profile_text(profile, column->unit));
	return text.items ? text.items : xstrdup("no columns");
}
