/* Which frames are Go's, and which of them a profile for Go's compiler may need. */
#pragma once

#include "profile/profile.h"

/* For each function, whether it has a name and is Go code. For the caller to free. */
bool *pgo_find_go_functions(const struct profile *profile);
/*
 * For a symbolized profile. Drops frames that can change neither the choice of a program nor any call that is kept,
 * whichever program that is, so that the later stages have few stacks and short ones.
 */
void pgo_go_shorten_stacks(struct profile *profile);
