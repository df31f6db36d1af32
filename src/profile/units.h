#pragma once

#include "profile/profile.h"

/* How many of the unit `fine` make one `coarse`, for units of time and of memory. 0 if it is not a whole number. */
int64_t unit_ratio(const char *coarse, const char *fine);
/* Converts a column to a finer unit. */
void profile_refine_column(struct profile *profile, uint32_t column, const char *unit);
/* Converts every column of time to nanoseconds, and of memory to bytes. */
void profile_use_finest_units(struct profile *profile);
