#include "collect/profile_selection.h"

#include "profile/columns.h"
#include "profile/counting.h"
#include "profile/event_name.h"
#include "profile/labels.h"
#include "profile/samples.h"

struct label_filter {
	const struct profile *profile;
	const struct selection *selection;
	unsigned seen_keys;
	uint64_t idle;
};

static bool passes_labels(void *context, struct sample *sample, int64_t *values)
{
	struct label_filter *filter = context;
	const struct selection *selection = filter->selection;
	(void)values;
	int64_t pid = -1, tid = -1;
	const char *process = "";
	size_t count;
	const struct label *labels = profile_labels(filter->profile, sample->labels, &count);
	for (const struct label *label = labels; label < labels + count; label++) {
		const char *name = profile_text(filter->profile, label->key);
		/* "comm" is perf_to_profile's word for it. */
		enum label_key key = text_equal(name, "comm") ? LABEL_PROCESS : label_key_named(name);
		filter->seen_keys |= LABEL_BIT(key);
		if (key == LABEL_PROCESS)
			process = profile_text(filter->profile, label->text);
		else if (key == LABEL_PID && !label->text)
			pid = label->number;
		else if (key == LABEL_TID && !label->text)
			tid = label->number;
	}
	if (selection->idle == IDLE_DROP && (!pid || !tid)) {
		filter->idle += sample->count;
		return false;
	}
	return selection_takes_id(&selection->pids, pid) && selection_takes_id(&selection->tids, tid) &&
	       selection_takes_process(selection, process, text_ends_with_any_case(process, ".exe"));
}

static bool select_by_labels(struct profile *profile, const struct selection *selection, struct tally *tally,
			     struct error *err)
{
	unsigned needed = (selection->pids.count ? LABEL_BIT(LABEL_PID) : 0) |
			  (selection->tids.count ? LABEL_BIT(LABEL_TID) : 0) |
			  (selection->processes.count ? LABEL_BIT(LABEL_PROCESS) : 0);
	if ((!needed && selection->idle != IDLE_DROP) || !profile->samples.count)
		return true;
	struct label_filter filter = {.profile = profile, .selection = selection};
	tally->filtered += profile_edit_samples(profile, passes_labels, &filter);
	tally->filtered -= filter.idle;
	tally->idle += filter.idle;
	for (enum label_key key = 0; key < LABEL_KEY_COUNT; key++)
		if (needed & ~filter.seen_keys & LABEL_BIT(key))
			return error_set(err, ERR_NOT_FOUND,
					 "--%s: this profile has no %s labels; convert its recording with --label %s",
					 label_key_name(key), label_key_name(key), label_key_name(key));
	return true;
}

uint64_t profile_recount(struct profile *profile)
{
	u32_vec counting = {0};
	profile_counting_columns(profile, &counting);
	uint64_t difference = 0;
	for (size_t i = 0; counting.count && i < profile->samples.count; i++) {
		struct sample *sample = &profile->samples.items[i];
		uint64_t count = MIN(sample->count, row_sample_count(profile_values(profile, i), &counting));
		difference += sample->count - count;
		sample->count = count;
	}
	vec_free(&counting);
	return difference;
}

static enum event_match match_column(const struct profile *profile, const struct selection *selection, uint32_t column)
{
	AUTO_FREE char *event = column_event_name(profile, column);
	if (text_equal(event, "cpu") && event_name_is_clock(selection->event))
		return EVENT_AS_NAMED;
	return selection_match_event(selection, event);
}

static bool select_event(struct profile *profile, const struct selection *selection, struct tally *tally,
			 struct error *err)
{
	VEC(struct value_type) columns = {0};
	u32_vec origins = {0};
	bool keeps_primary = false;
	enum event_match needed = EVENT_SPELLED_OTHERWISE;
	for (uint32_t i = 0; i < profile->columns.count; i++)
		if (match_column(profile, selection, i) == EVENT_AS_NAMED)
			needed = EVENT_AS_NAMED;
	for (uint32_t i = 0; i < profile->columns.count; i++) {
		AUTO_FREE char *event = column_event_name(profile, i);
		if (match_column(profile, selection, i) == needed) {
			vec_push(&columns, profile->columns.items[i]);
			vec_push(&origins, i);
			keeps_primary |= text_equal(event, profile_text(profile, profile->period_type.type));
		}
	}
	AUTO_FREE char *known = profile_describe_columns(profile);
	bool ok = columns.count ||
		  error_set(err, ERR_NOT_FOUND, "--event: none of %s is of the event %s", known, selection->event);
	if (ok) {
		tally->filtered += profile_keep_columns(profile, columns.items, origins.items, columns.count);
		tally->filtered += profile_recount(profile);
	}
	if (ok && !keeps_primary) {
		profile->period_type = (struct value_type){0};
		profile->period = 0;
	}
	vec_free(&columns);
	vec_free(&origins);
	return ok;
}

bool profile_apply_selection(struct profile *profile, const struct selection *selection, struct tally *tally,
			     struct error *err)
{
	if (selection->has_time_start || selection->has_time_end)
		return error_set(err, ERR_UNSUPPORTED,
				 "--time: a profile's samples have no times; select from the recording");
	return select_by_labels(profile, selection, tally, err) &&
	       (!selection->event || select_event(profile, selection, tally, err));
}
