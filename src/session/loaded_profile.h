/* A profile with its history: what it was made from, what was dropped on the way, and how well it is symbolized. */
#pragma once

#include "base/error.h"
#include "collect/tally.h"
#include "session/statistics.h"
#include "transform/trim.h"
#include "transform/weights.h"

struct input_outcome {
	char *path;
	const char *format; /* NULL if it was not recognised */
	bool damaged;
};

/* A zeroed one is empty. */
struct loaded_profile {
	struct profile *profile; /* of all inputs so far, or NULL */
	VEC(struct input_outcome) inputs;
	bool has_many_inputs, has_profile_input;
	bool is_complete; /* every stage succeeded */
	char *program;    /* that a PGO profile is for, or NULL */
	struct normalizer normalizer;
	struct tally tally;
	struct trim_outcome trimming;
	struct statistics statistics;
};

void loaded_profile_deinit(struct loaded_profile *loaded);
