/* Two profiles as one, for viewers. Both are changed on the way. The result is the caller's, and NULL on failure. */
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"

/* NEW minus BASE, as `pprof -diff_base` makes it. With `normalize`, the base is first scaled to the new totals. */
struct profile *difference_subtract(struct profile *base, struct profile *new, bool normalize,
				    struct warnings *warnings, struct error *err);

/* Column 0 is the base's default column, and column 1 the new profile's. */
struct profile *difference_side_by_side(struct profile *base, struct profile *new, struct warnings *warnings,
					struct error *err);
