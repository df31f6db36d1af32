#pragma once

#include "profile/profile.h"

/*
 * Moves the samples of a build that ran under several names to one of its modules. A compiler's profile takes a line's
 * count from its busiest instruction, so the copies of an instruction must be added up first.
 */
void transform_join_builds(struct profile *profile);
