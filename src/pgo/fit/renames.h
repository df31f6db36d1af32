#pragma once

#include "pgo/fit/align.h"

/*
 * For each function of the profile, the build's that has its code, or NO_ID; for the caller to free. Notes in
 * `new_names` those that the compiler now knows by another name.
 */
uint32_t *find_counterparts(struct comparison *c);
