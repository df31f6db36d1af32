/* The recorded events, and the columns that they become. */
#pragma once

#include "base/error.h"
#include "collect/events.h"
#include "collect/selection.h"

struct recorded_event {
	char *name;
	char *common_name; /* without the core type */
	enum event_kind kind;
	enum event_match match;
	bool selected;
	uint32_t leader;       /* the first of its copies on a hybrid CPU, or itself */
	string_id unique_name; /* what its samples have as their `event` until the columns are named */
	uint64_t samples, period;
};

typedef VEC(struct recorded_event) recorded_event_vec;

uint32_t recorded_events_add(recorded_event_vec *events, const struct selection *selection, const char *name,
			     enum event_kind kind);
void recorded_events_deinit(recorded_event_vec *events);

/*
 * Takes a profile with two columns, count and period, whose samples' `event` is a leader's unique_name. Gives each
 * selected event its own pair of columns, and sets the period. Fails if no selected event has samples.
 */
bool event_columns_build(struct profile *profile, const recorded_event_vec *events, const struct selection *selection,
			 struct error *err);
