/* All of a pprof file but its samples, and the numbers by which its parts refer to each other. */
#pragma once

#include "profile/profile.h"

/* Numbers the things that are in use, from 1, in order of first use. */
struct numbering {
	uint32_t *numbers;
	u32_vec used;
};

struct pprof_tables {
	const struct profile *profile;
	struct numbering strings, modules, functions, locations;
	byte_vec before_locations, after_locations; /* packed */
};

static inline uint32_t number_of(struct numbering *numbering, uint32_t index)
{
	if (!numbering->numbers[index]) {
		vec_push(&numbering->used, index);
		numbering->numbers[index] = (uint32_t)numbering->used.count;
	}
	return numbering->numbers[index];
}

void pprof_tables_init(struct pprof_tables *tables, const struct profile *profile);
void pprof_tables_number_labels(struct pprof_tables *tables, uint32_t set);
/* When all that samples refer to is numbered. Numbers and packs the rest, except for the locations. */
void pprof_tables_finish(struct pprof_tables *tables);
/* After that, in any thread. Appends those with the numbers above `first`, up to `end`. */
void pprof_tables_pack_locations(const struct pprof_tables *tables, size_t first, size_t end, byte_vec *out);
void pprof_tables_deinit(struct pprof_tables *tables);
