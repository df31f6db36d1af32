/* Exact counts from branch records. pprof has no place for them, so they reach only the compilers' own formats. */
#pragma once

#include "base/hash.h"
#include "base/vec.h"

/* A count for two locations, or with `to` NO_ID, for one. */
struct flow {
	uint32_t from, to;
	uint64_t count;
};

/* Zeroed when empty. */
struct flow_table {
	VEC(struct flow) list;
	struct pair_map index;
};

/* Returns its place in `list`. */
uint32_t flow_table_add(struct flow_table *table, struct flow flow);
void flow_table_deinit(struct flow_table *table);
