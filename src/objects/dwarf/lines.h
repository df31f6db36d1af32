/*
 * One unit's line table. libdw's is not used: it sorts all sequences into one list, where the rows of discarded and
 * folded functions end up among those of real code, and it keeps every table until the handle is closed.
 */
#pragma once

#include "base/arena.h"
#include "objects/dwarf/unit.h"

struct line_row {
	uint64_t address;
	uint32_t file, line, column, discriminator;
	uint32_t first_line; /* of the rows at this address, of which this is the last */
};

struct line_sequence {
	struct address_range range;
	size_t first_row, row_count;
};

struct line_file {
	const char *name;
	uint64_t directory;
	const char *path; /* once it has been asked for */
};

typedef VEC(struct line_file) line_file_vec;

/* A zeroed table is empty. */
struct line_table {
	VEC(struct line_row) rows;
	VEC(struct line_sequence) sequences; /* of real code only, by start */
	line_file_vec files, directories;
	const char *unit_directory;
	uint16_t version;
};

/* Replaces the table's content. After damage it gives false, and holds the sequences that were whole. */
bool line_table_read(struct line_table *table, const struct debug_sections *sections, const struct unit *unit);
void line_table_deinit(struct line_table *table);

/*
 * The row that covers an address, or NULL. Where the linker folded functions into one, each has rows there:
 * `start_line` says which function is meant.
 */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address, uint32_t start_line);
/* The line of the first of the rows that start at an address, or 0. */
uint32_t line_table_first_line(const struct line_table *table, uint64_t address);
/* Whether a row starts where `range` does, in a sequence that holds all of it. */
bool line_table_fits(const struct line_table *table, struct address_range range);
/* A file's whole path, or NULL. Use the same arena until the table is read again. */
const char *line_table_path(struct line_table *table, uint32_t file, struct arena *strings);
