/*
 * Finds the leaves that only one function can have called: no other has a call to them, and nothing holds their
 * address. For Go on x86-64. The search is by bytes, so it may see a reference that is none, which only loses an
 * answer.
 */
#pragma once

#include <stdatomic.h>

#include "base/os/thread.h"
#include "unwind/evidence.h"

/* For the leaves of one module. Threads may share it. */
struct sole_callers {
	const struct evidence *evidence;
	unsigned jobs;
	struct mutex lock; /* held by the thread that searches */
	bool is_searched;
	struct pair_map by_leaf; /* an index into `callers` */
	_Atomic uint64_t *callers;
};

void sole_callers_init(struct sole_callers *sole, const struct evidence *evidence, unsigned jobs);
/* The entry of that function, or 0. The first question reads the whole module. */
uint64_t sole_callers_find(struct sole_callers *sole, const struct resolved_location *leaf);
void sole_callers_deinit(struct sole_callers *sole);
