#include "collect/event_columns.h"

#include "base/os/parallel.h"
#include "collect/tally.h"
#include "profile/columns.h"
#include "profile/event_name.h"

/* An event that already has samples keeps them. Recordings declare their events first, so that is rare. */
static void select_best_matches(recorded_event_vec *earlier, struct recorded_event *event)
{
	event->selected = event->match != EVENT_DIFFERS;
	vec_each (other, earlier) {
		if (other->match > event->match)
			event->selected = false;
		else if (other->match < event->match && !other->samples)
			other->selected = false;
	}
}

uint32_t recorded_events_add(recorded_event_vec *events, const struct selection *selection, const char *name,
			     enum event_kind kind)
{
	uint32_t index = (uint32_t)events->count;
	struct recorded_event event = {
		.name = xstrdup(name),
		.common_name = event_name_without_core_type(name),
		.kind = kind != EVENT_CLOCK && event_name_is_cpu_time(name) && !event_name_is_clock(name) ? EVENT_CYCLES
													  : kind,
		.match = selection_match_event(selection, name),
		.leader = index,
	};
	select_best_matches(events, &event);
	if (!text_equal(event.name, event.common_name) && !selection->columns_as_recorded)
		vec_each (other, events)
			if (text_equal(other->common_name, event.common_name) && !text_equal(other->name, name) &&
			    !text_equal(other->name, other->common_name) && other->selected == event.selected)
				event.leader = other->leader;
	vec_push(events, event);
	return index;
}

void recorded_events_deinit(recorded_event_vec *events)
{
	vec_each (event, events) {
		free(event->name);
		free(event->common_name);
	}
	vec_free(events);
}

/* The count and period columns of one event, which on a hybrid CPU is recorded once for each core type. */
struct column_pair {
	const struct recorded_event *event;
	uint64_t samples, period;
	char *column_name;
	string_id name;
};

typedef VEC(struct column_pair) column_pair_vec;

static bool is_cpu_time(const struct column_pair *pair)
{
	return pair->event->kind == EVENT_CLOCK || pair->event->kind == EVENT_CYCLES;
}

static void gather_pairs(const recorded_event_vec *events, bool keep_carriers, column_pair_vec *pairs)
{
	AUTO_FREE struct column_pair *sums = xcalloc(events->count, sizeof *sums);
	vec_each (event, events) {
		struct column_pair *sum = &sums[event->leader];
		sum->event = &events->items[event->leader];
		sum->samples += event->samples;
		sum->period = add_saturating(sum->period, event->period);
	}
	/* An event that happened not to fire keeps its columns, so that runs of one command merge, if there is room. */
	bool keep_empty = events->count * 2 <= MAX_COLUMNS;
	for (struct column_pair *sum = sums; sum < sums + events->count; sum++) {
		if (sum->event && sum->event->selected &&
		    (sum->samples || (keep_empty && (keep_carriers || sum->event->kind != EVENT_CARRIER)))) {
			sum->column_name = event_name_for_column(sum->event->name);
			vec_push(pairs, *sum);
		}
	}
}

/* False if no event has samples. */
static bool move_primary_first(column_pair_vec *pairs)
{
	struct column_pair *primary = NULL;
	vec_each (pair, pairs)
		if (pair->samples && (!primary || (is_cpu_time(pair) && !is_cpu_time(primary))))
			primary = pair;
	if (!primary)
		return false;
	struct column_pair moved = *primary;
	memmove(pairs->items + 1, pairs->items, (size_t)(primary - pairs->items) * sizeof moved);
	pairs->items[0] = moved;
	return true;
}

static void name_pairs(struct profile *profile, column_pair_vec *pairs)
{
	vec_each (pair, pairs) {
		bool clashes = false;
		unsigned twins_before = 0;
		vec_each (other, pairs) {
			clashes |= other != pair && text_equal(other->column_name, pair->column_name);
			twins_before += other < pair && text_equal(other->event->common_name, pair->event->common_name);
		}
		const char *name = clashes ? pair->event->common_name : pair->column_name;
		AUTO_FREE char *numbered = twins_before ? text_format("%s#%u", name, twins_before + 1) : NULL;
		pair->name = profile_intern(profile, numbered ? numbered : name);
	}
}

struct spreading {
	struct profile *profile;
	const column_pair_vec *pairs;
	struct pair_map pair_by_event;
};

static void spread_some(void *context, size_t first, size_t end, unsigned worker)
{
	const struct spreading *s = context;
	(void)worker;
	for (size_t i = first; i < end; i++) {
		struct sample *sample = &s->profile->samples.items[i];
		int64_t *values = profile_values(s->profile, i);
		size_t pair = pair_map_get(&s->pair_by_event, 0, sample->event);
		sample->count = (uint64_t)values[0];
		sample->event = 0;
		if (pair && pair < s->pairs->count) {
			sample->event = s->pairs->items[pair].name;
			values[2 * pair] = values[0];
			values[2 * pair + 1] = values[1];
			values[0] = values[1] = 0;
		}
	}
}

/* Sets each sample's count, moves that and its period to its event's columns, and gives its event their name. */
static void spread_values(struct profile *profile, const column_pair_vec *pairs)
{
	struct spreading s = {profile, .pairs = pairs};
	for (size_t i = 0; i < pairs->count; i++)
		pair_map_put(&s.pair_by_event, 0, pairs->items[i].event->unique_name, i);
	parallel_for_ranges(profile->jobs, profile->samples.count, spread_some, &s);
	pair_map_deinit(&s.pair_by_event);
}

static void widen_columns(struct profile *profile, size_t pair_count)
{
	AUTO_FREE struct value_type *columns = xcalloc(pair_count, 2 * sizeof *columns);
	AUTO_FREE uint32_t *origins = xcalloc(pair_count, 2 * sizeof *origins);
	for (uint32_t i = 0; i < 2 * pair_count; i++) {
		columns[i].unit = profile_intern(profile, "count");
		origins[i] = i < 2 ? i : NO_ID;
	}
	profile_set_columns(profile, columns, origins, 2 * pair_count);
}

static string_id suffixed(struct profile *profile, const char *name, const char *suffix)
{
	AUTO_FREE char *text = text_format("%s%s", name, suffix);
	return profile_intern(profile, text);
}

static void name_columns(struct profile *profile, const column_pair_vec *pairs)
{
	struct value_type *columns = profile->columns.items;
	for (size_t i = 0; i < pairs->count; i++) {
		const struct column_pair *pair = &pairs->items[i];
		columns[2 * i].type = i ? suffixed(profile, profile_text(profile, pair->name), "_samples")
					: profile_intern(profile, "samples");
		columns[2 * i + 1].type = pair->name;
		if (i || !pair->samples)
			continue;
		if (pair->event->kind == EVENT_CLOCK)
			columns[1] = (struct value_type){profile_intern(profile, "cpu"),
							 profile_intern(profile, "nanoseconds")};
		profile->default_column = columns[1].type;
		profile->period_type = columns[1];
		profile->period =
			(int64_t)MIN(add_saturating(pair->period, pair->samples / 2) / pair->samples, INT64_MAX);
	}
}

static void name_columns_as_recorded(struct profile *profile, const column_pair_vec *pairs)
{
	struct value_type *columns = profile->columns.items;
	for (size_t i = 0; i < pairs->count; i++) {
		columns[2 * i].type = suffixed(profile, pairs->items[i].event->name, "_sample");
		columns[2 * i + 1].type = suffixed(profile, pairs->items[i].event->name, "_event");
		if (pairs->items[i].samples)
			profile->default_column = columns[2 * i + 1].type;
	}
}

static bool explain_no_event(const recorded_event_vec *events, const struct selection *selection, struct error *err)
{
	text_buffer names = {0};
	vec_each (event, events)
		if (event->samples)
			text_append(&names, "%s%s", names.count ? ", " : "", event->name);
	error_set(err, ERR_NOT_FOUND, "no samples of the event %s; it has samples of %s",
		  selection->event ? selection->event : "asked for", names.items ? names.items : "none");
	vec_free(&names);
	return false;
}

bool event_columns_build(struct profile *profile, const recorded_event_vec *events, const struct selection *selection,
			 struct error *err)
{
	column_pair_vec pairs = {0};
	bool as_recorded = selection->columns_as_recorded;
	gather_pairs(events, as_recorded, &pairs);
	bool ok = as_recorded || move_primary_first(&pairs) || explain_no_event(events, selection, err);
	if (ok && pairs.count * 2 > MAX_COLUMNS)
		ok = error_set(err, ERR_UNSUPPORTED, "more than %d events have samples; choose one with --event",
			       MAX_COLUMNS / 2);
	if (ok) {
		name_pairs(profile, &pairs);
		widen_columns(profile, pairs.count);
		(as_recorded ? name_columns_as_recorded : name_columns)(profile, &pairs);
		spread_values(profile, &pairs);
	}
	vec_each (pair, &pairs)
		free(pair->column_name);
	vec_free(&pairs);
	return ok;
}
