/*
 * A Go program's code may also lie in plugins and shared libraries. A profile does not say which process loaded a
 * library, so the executables that share a stack with it tell whose it is.
 */
#pragma once

#include "profile/profile.h"

/*
 * Each array has a flag for each module. Adds to `is_chosen` the Go libraries that the chosen modules use, and sets
 * `is_shared` for those that another Go program uses too.
 */
void pgo_add_go_libraries(const struct profile *profile, const bool *is_go, bool *is_chosen, bool *is_shared);
