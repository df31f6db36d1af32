/* Exact counts from branch records. pprof has no place for them, so they reach only the compilers' own formats. */
#pragma once

#include "base/hash.h"
#include "base/vec.h"

/* A count for two locations, or with `to` NO_ID, for one. */
struct branch_count {
	uint32_t from, to;
	uint64_t count;
	bool is_call; /* as against a jump, or a conditional one that fell through */
};

/* Zeroed when empty. */
struct branch_counts {
	VEC(struct branch_count) list;
	struct pair_map index;
};

/* Returns its place in `list`. */
uint32_t branch_counts_add(struct branch_counts *table, struct branch_count counted);
void branch_counts_deinit(struct branch_counts *table);
