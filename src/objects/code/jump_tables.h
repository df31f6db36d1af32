/* Reads the table of an indirect jump, whose end nothing marks. */
#pragma once

#include "objects/code/listing.h"

/* A jump to `base` + (entry << `shift`). */
struct table_shape {
	uint64_t address, base;
	uint32_t limit; /* it has no more entries than this; 0 if unknown */
	uint8_t width, shift;
	bool is_signed;
	bool is_checked; /* `limit` is from a comparison, and not just the range of the index's type */
};

struct table_reader {
	struct listing *listing;
	u64_vec references; /* sorted addresses that the function refers to, at each of which something else starts */
	VEC(struct table_shape) shapes; /* of the listing's tables */
	struct pair_map known;
	uint32_t *last_table; /* for each instruction, the last that led to it, plus one */
	size_t budget;        /* of entries and edges */
};

void table_reader_init(struct table_reader *reader, struct listing *listing);
void table_reader_deinit(struct table_reader *reader);
/* An index into the listing's tables, whose cases it marks. It has none if it leads nowhere in the function. */
uint32_t table_reader_read(struct table_reader *reader, const struct table_shape *shape);
/* Notes that the function reads data at `address`, which matters if that is among its code. */
void table_reader_note_data(struct table_reader *reader, uint64_t address);
