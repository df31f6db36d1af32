#include "transform/columns.h"

#include "base/text.h"
#include "profile/columns.h"
#include "profile/counting.h"
#include "profile/event_name.h"

bool column_list_is_well_formed(const char *list)
{
	const char *slash = strrchr(list, '/');
	return slash && !strchr("/,=", list[0]) && !text_ends_with(list, ",") && !text_ends_with(list, "=") &&
	       (slash[1] || strchr(list, '=')) && !strstr(list, ",,");
}

static const char *type_of(const struct profile *profile, uint32_t column)
{
	return profile_text(profile, profile->columns.items[column].type);
}

/* The event that a column named "<event><suffix>" belongs to, for the caller to free, or NULL. */
static char *event_of(const struct profile *profile, uint32_t column, const char *suffix)
{
	const char *type = type_of(profile, column);
	if (!text_ends_with(type, suffix) ||
	    !text_equal(profile_text(profile, profile->columns.items[column].unit), "count"))
		return NULL;
	return xstrndup(type, strlen(type) - strlen(suffix));
}

/*
 * How well a column stands for the wanted one; 0 is not at all. perf_to_profile names the count of an event's samples
 * <event>_sample, and the sum of their periods <event>_event.
 */
static int likeness(const struct profile *profile, uint32_t column, const char *type, const char *unit)
{
	AUTO_FREE char *counted = event_of(profile, column, "_sample");
	AUTO_FREE char *summed = event_of(profile, column, "_event");
	if (text_equal(type, "cpu") && text_equal(unit, "nanoseconds"))
		return event_name_is_clock(summed ? summed : type_of(profile, column)) &&
		       text_equal(profile_text(profile, profile->columns.items[column].unit), "count");
	if (!text_equal(unit, "count"))
		return 0;
	if (text_equal(type, "samples"))
		return counted ? 1 + event_name_is_cpu_time(counted) : 0;
	if (!counted && !summed)
		return 0;
	AUTO_FREE char *plain = event_name_plain(counted ? counted : summed);
	AUTO_FREE char *our_name = text_format("%s%s", plain, counted ? "_samples" : "");
	AUTO_FREE char *standard = column_type_standard(type);
	return *plain && text_equal(standard, our_name);
}

static uint32_t find_in_any_spelling(const struct profile *profile, const char *type, const char *unit)
{
	uint32_t column = profile_find_column(profile, type, unit);
	return column != NO_ID ? column : profile_find_column_by_event(profile, type, unit);
}

static uint32_t find_by_meaning(const struct profile *profile, const char *type, const char *unit)
{
	enum { HAS_VALUES = 4 };
	uint32_t best = find_in_any_spelling(profile, type, unit);
	if (best != NO_ID)
		return best;
	int best_score = 0;
	for (uint32_t column = 0; column < profile->columns.count; column++) {
		int score = likeness(profile, column, type, unit);
		score += score && profile_column_total(profile, column) ? HAS_VALUES : 0;
		if (score > best_score) {
			best = column;
			best_score = score;
		}
	}
	return best;
}

/* Cuts "type/unit" at its last slash and returns the unit, or NULL. */
static const char *split_unit(char *name)
{
	char *slash = strrchr(name, '/');
	if (slash)
		*slash = '\0';
	return slash ? slash + 1 : NULL;
}

/* By "type" or "type/unit". */
static uint32_t find_by_name(const struct profile *profile, const char *name)
{
	uint32_t column = find_in_any_spelling(profile, name, NULL);
	if (column != NO_ID)
		return column;
	AUTO_FREE char *type = xstrdup(name);
	const char *unit = split_unit(type);
	return find_in_any_spelling(profile, type, unit);
}

static uint32_t find_by_name_or_index(const struct profile *profile, const char *name)
{
	uint32_t column = find_by_name(profile, name);
	uint64_t index;
	return column == NO_ID && text_to_u64(name, &index) && index < profile->columns.count ? (uint32_t)index
											      : column;
}

/*
 * Event names can hold commas and equals signs, so an item ends where the longest name of one of the profile's columns
 * does, and only failing that at the first of `stops`.
 */
static size_t item_length(const struct profile *profile, const char *text, const char *stops)
{
	size_t length = strcspn(text, stops);
	for (size_t end = length; text[end];) {
		end += 1 + strcspn(text + end + 1, stops);
		AUTO_FREE char *name = xstrndup(text, end);
		if (find_by_name(profile, name) != NO_ID)
			length = end;
	}
	return length;
}

static bool take_item(struct profile *profile, const char **list, struct value_type *column, uint32_t *origin,
		      struct error *err)
{
	AUTO_FREE char *type = xstrndup(*list, item_length(profile, *list, ",="));
	*list += strlen(type);
	const char *unit = split_unit(type);
	if (!unit || !*unit || !*type)
		return error_set(err, ERR_USAGE, "--sample-type: '%s' is not of the form TYPE/UNIT", type);
	AUTO_FREE char *source = **list == '=' ? xstrndup(*list + 1, item_length(profile, *list + 1, ",")) : NULL;
	*list += source ? strlen(source) + 1 : 0;
	*list += **list == ',';
	*column = (struct value_type){profile_intern(profile, type), profile_intern(profile, unit)};
	*origin = source ? find_by_name_or_index(profile, source) : find_by_meaning(profile, type, unit);
	if (*origin != NO_ID) {
		/* The new name no longer says what was sampled, which merging must know. */
		AUTO_FREE char *event = event_of(profile, *origin, "_sample");
		AUTO_FREE char *plain = event && !source ? event_name_plain(event) : NULL;
		if (plain && text_equal(type, "samples") && !profile->period_type.type)
			profile->period_type = (struct value_type){profile_intern(profile, plain), column->unit};
		return true;
	}
	AUTO_FREE char *known = profile_describe_columns(profile);
	if (source)
		return error_set(err, ERR_NOT_FOUND, "--sample-type: there is no column %s among %s", source, known);
	return error_set(err, ERR_NOT_FOUND, "--sample-type: no column means %s/%s; choose one of %s with %s/%s=COLUMN",
			 type, unit, known, type, unit);
}

bool transform_select_columns(struct profile *profile, const char *list, uint64_t *dropped, struct error *err)
{
	VEC(struct value_type) columns = {0};
	u32_vec origins = {0};
	bool ok = true;
	while (ok && *list) {
		struct value_type column = {0};
		uint32_t origin = 0;
		ok = take_item(profile, &list, &column, &origin, err);
		vec_each (earlier, &columns)
			if (ok && earlier->type == column.type && earlier->unit == column.unit)
				ok = error_set(err, ERR_USAGE, "--sample-type names %s twice",
					       profile_text(profile, column.type));
		vec_push(&columns, column);
		vec_push(&origins, origin);
	}
	if (ok)
		*dropped += profile_keep_columns(profile, columns.items, origins.items, columns.count);
	vec_free(&columns);
	vec_free(&origins);
	return ok;
}
