/* In test builds, the model is checked after each stage, so that a fault shows where it is made. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Fails, naming the stage, if the profile is invalid. Checks nothing unless built with -Dvalidate=true. */
bool after_stage(const char *stage, const struct profile *profile, struct error *err);
