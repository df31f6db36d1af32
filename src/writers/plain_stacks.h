/* What folded stacks and flame graphs share: one weight for each sample, and a name for every frame. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/*
 * The column that counts samples, that of the default column's event if there are several; else the default column.
 * Fails if there is no column, or if a sum of its values might pass 63 bits.
 */
bool plain_weight_column(const struct profile *profile, uint32_t *column, struct error *err);

/* Fails if writing out every inlined call would multiply the stacks beyond reason. */
bool plain_check_size(const struct profile *profile, struct error *err);

/* For the caller to free: the function's name, or "[module]" if it has none. `line` may be NULL. */
char *plain_frame_name(const struct profile *profile, uint32_t location, const struct line *line);

/* The column that plain_weight_column gives, of a profile that has one. */
uint32_t plain_preferred_column(const struct profile *profile);
