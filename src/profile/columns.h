/* What the values of a profile's samples stand for. */
#pragma once

#include "profile/profile.h"

enum { MAX_COLUMNS = 2048 };

/* Only before the first sample. Returns the column. */
struct value_type profile_add_column(struct profile *profile, const char *type, const char *unit);
/* Gives the profile new columns. Column i takes the values of the old column `origins[i]`, or zeros for NO_ID. */
void profile_set_columns(struct profile *profile, const struct value_type *columns, const uint32_t *origins,
			 size_t count);
/* Keeps only the given columns, and drops the samples that had values in none but the others. Returns their count. */
uint64_t profile_keep_columns(struct profile *profile, const struct value_type *columns, const uint32_t *origins,
			      size_t count);
/* NO_ID if there is none. A NULL unit matches any. */
uint32_t profile_find_column(const struct profile *profile, const char *type, const char *unit);
/* A column's type with its event spelled as by event_name_standard, for the caller to free. */
char *column_type_standard(const char *type);
/* The one column whose type is `type` in any spelling of its event. NO_ID if none is, or several. */
uint32_t profile_find_column_by_event(const struct profile *profile, const char *type, const char *unit);
/* The column that viewers show first. */
uint32_t profile_default_column(const struct profile *profile);
/* "samples/count, cpu/nanoseconds", for the caller to free. */
char *profile_describe_columns(const struct profile *profile);
