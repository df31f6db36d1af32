/* Finds the functions and inlined calls at the addresses that fell into one unit, in one walk over its entries. */
#pragma once

#include "objects/dwarf/lines.h"
#include "objects/frames.h"

struct unit_hit {
	uint64_t address;
	uint32_t batch_index;
	uint32_t scope; /* for scopes_answer's own use */
};

struct unit_query {
	const struct debug_reader *reader;
	Dwarf_Die entry; /* the unit's, in `reader` */
	struct unit unit;
	struct line_table *lines;
	struct unit_hit *hits; /* by rising address */
	size_t hit_count;
	bool is_too_deep; /* set by scopes_answer: entries past MAX_INLINE_DEPTH were left out */
};

/* Answers the hits in `batch`, with strings from its arena. False if damage was met, which may leave some out. */
bool scopes_answer(struct unit_query *query, struct frame_batch *batch);
