/* A profile's samples and columns. */
#pragma once

#include "profile/profile.h"

enum { MAX_STACK_DEPTH = 1 << 16, MAX_COLUMNS = 2048, SAMPLE_BATCH_SIZE = PREFETCH_BATCH };

/* Adds `values`, one for each column, and `sample->count` to the equal sample. Copies the frames if it is new. */
void profile_add_sample(struct profile *profile, const struct sample *sample, const int64_t *values);
/* Does not look for an equal sample; the next function here that adds or edits samples joins them. */
void profile_append_sample(struct profile *profile, const struct sample *sample, const int64_t *values);
/* As profile_add_sample, for up to SAMPLE_BATCH_SIZE samples and their rows of values, and quicker. */
void profile_add_samples(struct profile *profile, const struct sample *samples, const int64_t *values, size_t count,
			 uint32_t *ids);
void profile_add_to_sample(struct profile *profile, uint32_t id, uint64_t count, const int64_t *values);

/*
 * May change the sample, its frames in place or its values, or point `frames` at memory of its own. It may add
 * anything but samples and columns to the profile. Returning false drops the sample.
 */
typedef bool sample_editor(void *context, struct sample *sample, int64_t *values);
/* Edits each sample, and joins those that become equal. Returns the count of recorded samples that were dropped. */
uint64_t profile_edit_samples(struct profile *profile, sample_editor *edit, void *context);
/* Makes room for a frame at `position`, and returns that. */
uint32_t *profile_lengthen_sample(struct profile *profile, struct sample *sample, uint32_t position);
/* One of these must follow when samples were changed in place. The second also joins those that became equal. */
void profile_reindex_samples(struct profile *profile);
void profile_join_samples(struct profile *profile, unsigned jobs);

/* For a pass over all samples: their frames lie far beyond the processor's cache. */
static inline void profile_prefetch_frames(const struct profile *profile, const struct sample *current)
{
	enum { SAMPLES_AHEAD = 16 };
	if (vec_last(&profile->samples) - current >= SAMPLES_AHEAD)
		__builtin_prefetch(current[SAMPLES_AHEAD].frames);
}

/* The recorded samples that the profile stands for. */
uint64_t profile_sample_count(const struct profile *profile);

/* Only before the first sample. Returns the column. */
struct value_type profile_add_column(struct profile *profile, const char *type, const char *unit);
/* Gives the profile new columns. Column i takes the values of the old column `origins[i]`, or zeros for NO_ID. */
void profile_set_columns(struct profile *profile, const struct value_type *columns, const uint32_t *origins,
			 size_t count);
/* Keeps only the given columns, and drops the samples that had values in none but the others. Returns their count. */
uint64_t profile_keep_columns(struct profile *profile, const struct value_type *columns, const uint32_t *origins,
			      size_t count);
/* NO_ID if there is none. A NULL unit matches any. */
uint32_t profile_find_column(const struct profile *profile, const char *type, const char *unit);
/* The column that viewers show first. */
uint32_t profile_default_column(const struct profile *profile);
/* "samples/count, cpu/nanoseconds", for the caller to free. */
char *profile_describe_columns(const struct profile *profile);
