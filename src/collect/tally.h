/* Accounts for every sample that was read. */
#pragma once

#include "profile/finisher.h"

struct event_tally {
	char *name;
	uint64_t samples, period;
};

/* A zeroed tally is empty. */
struct tally {
	VEC(struct event_tally) events; /* as recorded, before any selection */
	uint64_t read, idle, filtered, trimmed;
	uint64_t lost; /* by the recorder's own account */
	struct caller_counts callers;
	uint64_t unwound[UNWIND_RESULT_COUNT];
};

/* Events of one name are summed. */
void tally_add(struct tally *total, const struct tally *part);
void tally_deinit(struct tally *tally);
