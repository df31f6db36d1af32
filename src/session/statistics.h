/* How well a profile is symbolized, and where its samples lie. All counts are of recorded samples. */
#pragma once

#include "profile/profile.h"

struct module_row {
	const struct module *module; /* NULL for addresses in no mapping */
	const char *path;
	uint64_t leaf_samples;
};

/* Zeroed until computed. Points into the profile. */
struct statistics {
	bool caller_too;
	uint64_t *counts; /* if narrowed, what each of the profile's samples counts for; or else NULL */
	uint64_t samples;
	uint64_t with_function, with_line, with_start_line;
	uint64_t without_caller;        /* with `caller_too`: those that would have a line but for their caller */
	VEC(struct module_row) modules; /* those that stacks pass through, busiest first */
};

/* With `caller_too`, a sample has a name, a line or a start line only if its caller does as well. */
void statistics_compute(struct statistics *statistics, const struct profile *profile, bool caller_too);
/* Computes them anew, each sample counting as `counts` says, which it takes over. `is_listed` has a flag for each
 * module, or is NULL. */
void statistics_narrow(struct statistics *statistics, const struct profile *profile, uint64_t *counts,
		       const bool *is_listed);
void statistics_deinit(struct statistics *statistics);

/* From 0 to 1. */
static inline double statistics_share(const struct statistics *statistics, uint64_t samples)
{
	return statistics->samples ? (double)samples / (double)statistics->samples : 0;
}

/* The vdso is left out: no way of recording gives its id for sure, and the kernel's release vouches for it. */
static inline bool module_row_is_unverified(const struct module_row *row)
{
	return row->module && row->module->outcome.match == MATCH_UNVERIFIED && row->module->kind != MODULE_VDSO;
}

/* NULL for MATCH_NONE. */
static inline const char *module_match_name(enum module_match match)
{
	static const char *const names[] = {
		[MATCH_VERIFIED] = "verified", [MATCH_UNVERIFIED] = "unverified", [MATCH_MISMATCHED] = "mismatched"};
	return names[match];
}
