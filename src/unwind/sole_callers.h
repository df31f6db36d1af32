/*
 * Finds the leaves that only one function can have called: no other has a call to them, and nothing holds their
 * address. For Go on x86-64. The search is by bytes, so it may see a reference that is none, which only loses an
 * answer.
 */
#pragma once

#include "unwind/evidence.h"

/* Zeroed when empty. For one thread. */
struct sole_callers {
	struct pair_map is_searched; /* by module */
	struct pair_map by_leaf;     /* grouped by module: an index into `callers` */
	u64_vec callers;
};

/* The entry of that function, or 0. The first question about a module reads the whole of it. */
uint64_t sole_callers_find(struct sole_callers *sole, const struct evidence *evidence,
			   const struct resolved_location *leaf);
void sole_callers_deinit(struct sole_callers *sole);
