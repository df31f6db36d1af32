/* A profile's samples and columns. */
#pragma once

#include "profile/profile.h"

enum { MAX_STACK_DEPTH = 1 << 16, SAMPLE_BATCH_SIZE = PREFETCH_BATCH };

/* Adds `values`, one for each column, and `sample->count` to the equal sample. Copies the frames if it is new. */
void profile_add_sample(struct profile *profile, const struct sample *sample, const int64_t *values);
/* Does not look for an equal sample; the next function here that adds or edits samples joins them. */
void profile_append_sample(struct profile *profile, const struct sample *sample, const int64_t *values);
/* As profile_add_sample, for up to SAMPLE_BATCH_SIZE samples and their rows of values, and quicker. */
void profile_add_samples(struct profile *profile, const struct sample *samples, const int64_t *values, size_t count);

/*
 * May change the sample, its frames in place or its values, or point `frames` at memory of its own. It may add
 * anything but samples and columns to the profile. Returning false drops the sample.
 */
typedef bool sample_editor(void *context, struct sample *sample, int64_t *values);
/* Edits each sample, and joins those that become equal. Returns the count of recorded samples that were dropped. */
uint64_t profile_edit_samples(struct profile *profile, sample_editor *edit, void *context);
/* The same on all cores, for an editor that changes only the sample, and leaves its frames within the old ones. */
uint64_t profile_shorten_samples(struct profile *profile, sample_editor *edit, void *context);
/* Makes room for a frame at `position`, and returns that. */
uint32_t *profile_lengthen_sample(struct profile *profile, struct sample *sample, uint32_t position);
/* The same in any thread, once for each sample that `is_walked`. */
uint32_t *sample_use_spare_frame(struct sample *sample, uint32_t position);
/* One of these must follow when samples were changed in place. The second also joins those that became equal. */
void profile_drop_sample_index(struct profile *profile);
void profile_join_samples(struct profile *profile);
/* In place of joining, for a stage that others may follow: they are then joined once, by the second function. */
void profile_note_changed_samples(struct profile *profile);
void profile_join_changed_samples(struct profile *profile);

/* For a pass over all samples: their frames lie far beyond the processor's cache. */
static inline void profile_prefetch_frames(const struct profile *profile, const struct sample *current)
{
	enum { SAMPLES_AHEAD = 16 };
	if (vec_last(&profile->samples) - current >= SAMPLES_AHEAD)
		__builtin_prefetch(current[SAMPLES_AHEAD].frames);
}

/* The recorded samples that the profile stands for. */
uint64_t profile_sample_count(const struct profile *profile);
