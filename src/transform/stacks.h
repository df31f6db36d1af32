/* Transforms that change stacks and keep every sample. */
#pragma once

#include "profile/labels.h"
#include "profile/profile.h"

/* Charges kernel time to the user frame below. A stack that has none becomes the one frame "[kernel]". */
void transform_remove_kernel_frames(struct profile *profile);

/*
 * Adds a frame at the root for each key's label, first key outermost, and removes the labels in `unwanted_labels`. A
 * thread without a name goes by its tid label. A key may be GROUP_BY_MODULE.
 */
void transform_group_by(struct profile *profile, const enum label_key *keys, size_t count, unsigned unwanted_labels);
