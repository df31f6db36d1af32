/*
 * A run that is spread over machines hands its work on as partial profiles: the state of a loaded profile between
 * reading and symbolizing, in a file. Merging them gives what one process would have had at that point, so every option
 * means the same as there. Only the build that wrote such a file reads it.
 */
#pragma once

#include "session/loaded_profile.h"
#include "session/session.h"

bool partial_write(struct loaded_profile *loaded, const struct warnings *warnings, const char *path, struct error *err);

/* One of the files to merge. */
struct partial_file {
	const char *path;
	/* Of a single input, which is not weighed yet: its name and whole weight. Else NULL and 0. */
	const char *input_name;
	uint64_t weight;
};

/* `input_count` and `sum_of_weights` are those of the whole run. */
void partial_start_merging(struct loaded_profile *loaded, uint64_t input_count, uint64_t sum_of_weights);
bool partial_merge_file(struct session *session, struct loaded_profile *loaded, const struct partial_file *file,
			struct error *err);
/* The same for the file's uncompressed bytes. */
bool partial_merge(struct session *session, struct loaded_profile *loaded, const struct partial_file *file,
		   struct cursor bytes, struct error *err);

/*
 * Warns of each binary that this machine finds, but that was missing where its stacks were unwound, as those may differ
 * from a run here. Under --strict it fails.
 */
bool partial_check_code(struct session *session, const struct profile *profile, struct error *err);
