#pragma once

#include "base/error.h"
#include "profile/profile.h"

/*
 * Checks that every index in the profile refers to something, and that its tables agree with each other. This holds for
 * whatever a reader hands over, however damaged its input, and after every later stage. So a failure is a bug of ours;
 * `err` names the first thing that is wrong.
 */
bool profile_validate(const struct profile *profile, struct error *err);
