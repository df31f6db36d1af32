#pragma once

#include "profile/profile.h"

/*
 * Takes over a profile, and returns it with equal things joined and all in an order that depends only on content, so
 * that merging in any order writes the same bytes.
 */
struct profile *profile_make_canonical(struct profile *profile);
