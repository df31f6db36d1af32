/* How much of a profile a compiler will still apply to a new build, and repairing the rest. See docs/fit.md. */
#pragma once

#include "base/error.h"
#include "pgo/fit/profile_calls.h"

enum loss_reason {
	LOSS_NONE,
	LOSS_MOVED,
	LOSS_RENAMED,
	LOSS_IN_DOUBT,
	LOSS_LINE_GONE,
	LOSS_CALL_GONE,
	LOSS_CALLEE_GONE,
	LOSS_FUNCTION_GONE,
};

struct lost_call {
	char *caller, *callee; /* `callee` is NULL for a line without a known call */
	int32_t offset;
	double share;
	enum loss_reason reason;
};

/* Zeroed until measured. Shares run from 0 to 1. */
struct fit {
	bool is_measured;
	double read, written;
	VEC(struct lost_call) lost; /* the heaviest of the profile as written, in order */
};

/* With `refits` it changes the profile's lines and names. Fails if the profile has no weight that could apply. */
bool fit_measure(struct fit *fit, const struct fit_subject *subject, const struct call_table *build, bool refits,
		 struct error *err);
void fit_deinit(struct fit *fit);

const char *loss_reason_name(enum loss_reason reason);
