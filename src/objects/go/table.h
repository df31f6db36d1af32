/* Go's own symbol tables (pclntab), which survive stripping. Knows nothing of ELF. Threads may share an open table. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "objects/frames.h"
#include "objects/object.h"

/*
 * Finds the tables in the segments, whose bytes must outlive it. `table_address` is where they start, or 0 to search.
 * NULL on failure: ERR_NOT_FOUND if this is not Go, ERR_UNSUPPORTED for a layout of an unknown release, else
 * ERR_CORRUPT.
 */
struct go_table *go_table_open(const struct object_segment *segments, size_t count, uint64_t table_address,
			       struct error *err);
void go_table_close(struct go_table *table);

struct go_function {
	uint64_t entry, end; /* link addresses; `end` is the next function's entry, so padding is included */
	const char *name;
	uint32_t record; /* for the table's own use */
	bool is_wrapper, is_top_frame, writes_sp;
};

uint32_t go_table_function_count(const struct go_table *table);
/* The link address of the function with that index. */
uint64_t go_table_entry(const struct go_table *table, uint32_t index);
/* False for an address in no Go function. */
bool go_table_function(const struct go_table *table, uint64_t address, struct go_function *function);
/* The bytes that the function has put on the stack, without a return address that a call pushed. -1 if unknown. */
int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address);
/* Whether the address is among the few bytes between the last line of one function and the entry of the next. */
bool go_table_is_padding(const struct go_table *table, uint64_t address);
/* The file of the code at that address in the function. NULL if it is unknown, or the code is inlined. */
const char *go_table_own_file(const struct go_table *table, const struct go_function *function, uint64_t address);
/* Innermost first; returns their count, 0 if unknown or more than `capacity`. Strings live as long as the segments. */
size_t go_table_frames(const struct go_table *table, uint64_t address, struct source_frame *frames, size_t capacity);

/* Keeps what it has decoded of the last function, which makes rising addresses cheap. One for each thread. */
struct go_decoder *go_decoder_create(const struct go_table *table);
void go_decoder_destroy(struct go_decoder *decoder);
/* As go_table_frames. */
size_t go_decoder_frames(struct go_decoder *decoder, uint64_t address, struct source_frame *frames, size_t capacity);
