/* A profile with its history: what it was made from, what was dropped on the way, and how well it is symbolized. */
#pragma once

#include "base/error.h"
#include "collect/tally.h"
#include "pgo/fit/fit.h"
#include "session/skipped_files.h"
#include "session/statistics.h"
#include "transform/rates.h"
#include "transform/trim.h"
#include "transform/weights.h"
#include "writers/writer.h"

struct input_outcome {
	char *path;
	const char *format; /* NULL if it was not recognised */
	bool damaged;
	bool is_companion; /* a further file of a split recording, whose samples count for the first */
	bool is_traced;    /* its samples carry an ORIGIN_INPUT */
	uint64_t samples_written;
};

static inline bool input_contributes_nothing(const struct input_outcome *input)
{
	return !input->samples_written && !input->is_companion;
}

/* A zeroed one is empty. */
struct loaded_profile {
	struct profile *profile; /* of all inputs so far, or NULL */
	VEC(struct input_outcome) inputs;
	uint64_t unlisted_inputs; /* a merge of partial profiles only counts most of them */
	skipped_file_vec skipped;
	bool has_many_inputs, has_profile_input;
	bool is_complete; /* every stage succeeded */
	char *program;    /* that a PGO profile is for, or NULL */
	struct normalizer normalizer;
	struct sampling_rates rates;
	struct tally tally;
	struct trim_outcome trimming;
	struct statistics statistics;
	struct fit fit;
	struct arena origin_storage;
	/* What the output holds and leaves out of the profile. Zero until it is about to be written. */
	uint64_t samples_by_fate[FATE_COUNT], stacks_written;
};

void loaded_profile_deinit(struct loaded_profile *loaded);
