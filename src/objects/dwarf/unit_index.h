/* Which unit covers an address. It is built from the units themselves, as .debug_aranges is often missing or partial.
 */
#pragma once

#include "objects/dwarf/unit.h"

struct unit_span {
	struct address_range range;
	uint32_t unit;
};

/* Threads may share one that has been built. */
struct unit_index {
	VEC(struct unit) units;
	VEC(struct unit_span) spans; /* sorted and disjoint */
};

/* Fills a zeroed index. False if some units were damaged and left out. `code` must outlive the index. */
bool unit_index_build(struct unit_index *index, const struct debug_reader *reader, const range_vec *code);
/* A position in `units`, or NO_ID. */
uint32_t unit_index_find(const struct unit_index *index, uint64_t address);
void unit_index_deinit(struct unit_index *index);
