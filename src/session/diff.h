/* A run of pprof-diff: loads two profiles, compares them, writes the outcome and checks the gates. */
#pragma once

#include "compare/comparison.h"
#include "session/loaded_profile.h"
#include "session/session.h"

/* Zeroed when empty. */
struct diff {
	const char *paths[SIDE_COUNT];
	struct loaded_profile sides[SIDE_COUNT];
	struct shares shares;
	struct comparison comparison;
	bool is_compared;
};

/*
 * Takes an input for each side. The output is written even if a gate on the comparison fails, since it shows why.
 * Release `diff` also on failure.
 */
bool diff_run(struct session *session, const struct input_spec *inputs, struct diff *diff, struct error *err);
void diff_deinit(struct diff *diff);
