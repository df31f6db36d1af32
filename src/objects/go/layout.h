/* Where the parts of Go's tables lie. Only for the files of this folder. */
#pragma once

#include "base/error.h"
#include "objects/object.h"

struct go_table {
	struct cursor names, units, files, pc_values, functions;
	struct cursor function_data; /* from the symbol go:func.* to the end of its segment */
	uint64_t text;               /* the address that entry offsets count from */
	uint32_t function_count;
	uint8_t pc_quantum, pointer_size;
	bool has_start_lines; /* the layout of Go 1.20 and later */
	uint8_t wrapper_id;   /* 0 in a module without the runtime, where only wrappers have an id at all */
};

/* How much of the runtime's moduledata is searched. All that matters is in the first 44 words in Go 1.27. */
enum { GO_MODULE_WORDS = 128 };

/* The distinct places that moduledata's words point to, each to the end of its segment. */
struct go_pointers {
	struct cursor targets[GO_MODULE_WORDS];
	size_t count;
};

/* Fills in all but `function_data` and `wrapper_id`. Other arguments and errors are those of go_table_open. */
bool go_layout_find(struct go_table *table, struct go_pointers *pointers, const struct object_segment *segments,
		    size_t count, uint64_t table_address, struct error *err);

/* From `text`. Index `function_count` gives the end of the last function. */
static inline uint32_t go_entry_offset(const struct go_table *table, uint32_t index)
{
	struct cursor entry = cursor_at(table->functions, (uint64_t)index * 8);
	return cursor_u32(&entry);
}
