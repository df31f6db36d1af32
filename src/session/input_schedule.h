/*
 * Reads a few inputs at once. The thread that has read one waits until those before it are merged, and then merges it,
 * so no more profiles wait than there are threads reading.
 */
#pragma once

#include "session/input_list.h"
#include "session/loaded_profile.h"
#include "session/pending_input.h"

typedef bool input_merger(struct session *session, struct loaded_profile *loaded, struct pending_input *input,
			  struct error *err);

/* Calls `merge` for one input at a time, in the list's order, until it fails. */
bool input_schedule_run(struct session *session, const struct input_list *list, input_merger *merge,
			struct loaded_profile *loaded, struct error *err);
