/* Names for ranges of addresses. A zeroed table is empty; threads may share a finished one. */
#pragma once

#include <stdbool.h>

#include "objects/frames.h"

enum symbol_binding { SYMBOL_GLOBAL, SYMBOL_WEAK, SYMBOL_LOCAL };

struct symbol {
	uint64_t address, end;
	const char *name; /* in the table's `names`, or in something that outlives it */
	enum symbol_binding binding;
	bool is_open_ended;      /* its size is unknown: it stops at the next symbol, and `end` is only a limit */
	const char *source_file; /* of a local ELF symbol, or NULL */
	uint32_t file_number;    /* tells source files of one name apart */
	uint64_t reach;          /* set by the table: the highest `end` up to here */
};

struct symbol_table {
	VEC(struct symbol) symbols;
	struct arena names;
};

/* Call once, after pushing the symbols in any order. */
void symbol_table_finish(struct symbol_table *table);
/* The innermost symbol that covers `address`, or NULL. Of aliases, always the same and most public one. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
/* Names the addresses that have no frames, and the physical frames that lack a name. */
void symbol_table_resolve(const struct symbol_table *table, struct frame_batch *batch);
void symbol_table_deinit(struct symbol_table *table);
