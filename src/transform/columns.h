/* --sample-type: selects, reorders and renames columns. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Whether `list` has the form TYPE/UNIT[=COLUMN],... */
bool column_list_is_well_formed(const char *list);

/* `dropped` grows by the recorded samples that had values only in other columns. */
bool transform_select_columns(struct profile *profile, const char *list, uint64_t *dropped, struct error *err);
