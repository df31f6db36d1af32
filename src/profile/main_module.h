/* Which of a profile's modules is the program. */
#pragma once

#include "profile/profile.h"

/* The executable under the most samples, or else the busiest file. NO_ID if there is none. */
uint32_t profile_main_module(const struct profile *profile);

/* A binary that the user named. */
struct program_identity {
	const char *path;
	char *build_id; /* "" if it has none */
};

/*
 * Narrows `is_chosen`, which has a flag for each module, to one program: the modules with the build id of `wanted`, or
 * else its file name; without `wanted`, those with the file name of the busiest. Returns the busiest left, or NO_ID.
 */
uint32_t profile_choose_program(const struct profile *profile, const struct program_identity *wanted, bool *is_chosen);
