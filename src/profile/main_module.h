/* Ranks a profile's modules by their samples. pprof expects the program's mapping to come first. */
#pragma once

#include "profile/profile.h"

/*
 * A sample counts for the innermost executable on its stack, or else for the innermost file, and any executable
 * outranks any library. `eligible` has a flag for each module, or is NULL for all. Gives NO_ID if none has a sample.
 */
uint32_t profile_busiest_module(const struct profile *profile, const bool *eligible);

/* The busiest of all modules. */
uint32_t profile_main_module(const struct profile *profile);
