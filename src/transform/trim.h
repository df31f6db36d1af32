/* Transforms that make a profile smaller. */
#pragma once

#include "profile/profile.h"

struct trim_outcome {
	uint64_t stacks_dropped;
	uint64_t samples_cut, frames_cut; /* recorded samples that lost frames, and the frames that they lost */
};

/* Keeps `depth` physical frames from the leaf. */
void transform_max_depth(struct profile *profile, uint64_t depth, struct trim_outcome *outcome);
/* Drops the lightest stacks while no column loses more than `percent`. Returns the recorded samples dropped. */
uint64_t transform_trim(struct profile *profile, double percent, struct trim_outcome *outcome);
