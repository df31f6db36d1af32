/* Two indirect calls in Go's runtime can reach only functions that their names give away: main.main, and cgo's exports.
 */
#pragma once

#include "unwind/calls.h"

/* Zeroed when empty. For one thread. */
struct go_callees {
	struct pair_map by_caller; /* grouped by file: an index into `lists` */
	VEC(u64_vec) lists;
};

/* The entries of all that the indirect call at `address` can reach, or NULL if unknown. Valid until the next call. */
const u64_vec *go_callees_at(struct go_callees *callees, const struct binary_code *file, uint64_t address);
void go_callees_deinit(struct go_callees *callees);
