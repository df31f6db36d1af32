#pragma once

#include "profile/profile.h"

/* Leaves out the frames that Go's runtime does, since a wrapper splits the edge that devirtualization needs. */
void transform_elide_go_wrappers(struct profile *profile);
