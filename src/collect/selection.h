/* Which samples the user wants, and with which labels. A zeroed selection takes all, without labels. */
#pragma once

#include "base/text.h"

enum idle_choice { IDLE_BY_FORMAT, IDLE_KEEP, IDLE_DROP };

struct selection {
	const char *event; /* or NULL */
	string_list processes;
	u64_vec pids, tids;
	bool has_time_start, has_time_end;
	uint64_t time_start, time_end; /* nanoseconds from the first sample; the end is left out */
	enum idle_choice idle;
	unsigned labels;             /* of LABEL_BIT */
	bool labels_unnamed_threads; /* with their tid, also if `labels` lacks that */
	bool tallies_processes, tallies_threads, counts_branches;
	bool columns_as_recorded; /* perf_to_profile's: <event>_sample and <event>_event for every event, in order */
};

void selection_deinit(struct selection *selection);

/* An empty list takes every id. */
bool selection_takes_id(const u64_vec *ids, int64_t id);
/* `name` may have been cut to 15 bytes, as Linux does. A name from Windows matches in any case, and without ".exe". */
bool selection_takes_process(const struct selection *selection, const char *name, bool is_windows);

/* Of several events, only those that match best are taken. */
enum event_match {
	EVENT_DIFFERS,
	EVENT_SPELLED_OTHERWISE, /* as "cpu/cycles/P" is for "cycles" */
	EVENT_AS_NAMED,          /* perhaps with a core type and modifiers that the user left out */
};

enum event_match selection_match_event(const struct selection *selection, const char *name);
