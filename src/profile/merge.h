/*
 * Adds profiles together. First the columns are matched by type and converted to the finer unit, and those that not
 * both have are dropped. Then the tables are copied in the order in which they refer to each other (strings, modules,
 * functions, lines, locations, labels, samples), each with a map from old indexes to new. Adding to a table finds an
 * equal entry if there is one, and that is what joins the two. Where only one value can be kept, a rule that ignores
 * the order of inputs picks it.
 */
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"

/*
 * Adds `from` to `into` on the columns that they share; `from` is changed on the way. The outcome is the same in any
 * order and grouping, but for the order of samples. `dropped` grows by the recorded samples that had values only in
 * other columns. Fails if no column is shared, or if the two count samples of different kinds.
 */
bool profile_merge(struct profile *into, struct profile *from, uint64_t *dropped, struct warnings *warnings,
		   struct error *err);

/* A copy in which things that have become equal are joined. */
struct profile *profile_copy(const struct profile *profile);
