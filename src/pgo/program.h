/*
 * A compiler takes the profile of one program, but a recording holds every program that ran, with its libraries and
 * the kernel. This folder decides which modules are the program, and cuts the profile down to what its compiler reads.
 * One program may be several modules, as when recordings of two releases are merged.
 */
#pragma once

#include "profile/profile.h"

/* A binary that the user named. */
struct program_identity {
	const char *path;
	const char *build_id; /* "" if it has none */
};

/*
 * Narrows `is_chosen`, which has a flag for each module, to one program: the modules with the build id of `wanted`, or
 * else its file name; without `wanted`, those with the file name of the busiest. Returns the busiest left, or NO_ID.
 */
uint32_t pgo_choose_program(const struct profile *profile, const struct program_identity *wanted, bool *is_chosen);
