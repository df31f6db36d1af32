#pragma once

#include "profile/profile.h"

/* The executable under the most samples, or else the busiest file. NO_ID if there is none. */
uint32_t profile_main_module(const struct profile *profile);
