/*
 * Functions as a compiler finds them in a profile: by name, with their calls and lines counted from the first line. One
 * table holds what a profile saw, and another all that a build has. Inlined copies count as the function itself, so the
 * two can be compared however differently they were inlined.
 */
#pragma once

#include "base/intern.h"

enum site_kind {
	SITE_CODE,
	SITE_COLUMN,   /* code that starts in column `value` */
	SITE_CALL,     /* to the function named `value`, also if inlined. In a profile it may have been indirect */
	SITE_INDIRECT, /* only in a build; `value` is an indirect_kind */
};

enum indirect_kind { INDIRECT_WRITTEN, INDIRECT_DEFERRED };

enum { MAX_LINE_OFFSET = 1 << 24, ANY_OFFSET = -2 * MAX_LINE_OFFSET, UNKNOWN_OFFSET };

struct site {
	int32_t offset;
	enum site_kind kind;
	uint32_t value;
};

/* Names are indexes into the `names` that the tables share. */
struct listed_function {
	uint32_t name;       /* the compiler's */
	uint32_t shown_name; /* demangled */
	uint32_t file;       /* without its folder, which differs between checkouts */
	int64_t start_line;
	bool may_be_called_indirectly;
	VEC(struct site) sites; /* by offset, once sorted */
};

/* Zeroed when empty, but for `names`. */
struct call_table {
	struct intern_table *names;
	VEC(struct listed_function) functions;
	struct pair_map by_version, by_name, sites;
};

/* Returns its index, adding it if it is new. Functions of one name are told apart by `version`. */
uint32_t call_table_add_function(struct call_table *table, struct listed_function function, uint64_t version);
/* A call may have UNKNOWN_OFFSET, as when the compiler made one of several. It is then not among the `sites`. */
void call_table_add_site(struct call_table *table, uint32_t function, struct site site);
void call_table_sort(struct call_table *table);
void call_table_deinit(struct call_table *table);

/* The site's offset may be ANY_OFFSET if it is a call. */
bool call_table_has(const struct call_table *table, uint32_t function, struct site site);

/* The first function of that name, or NO_ID. */
static inline uint32_t call_table_find(const struct call_table *table, uint32_t name)
{
	return pair_map_get(&table->by_name, name, 0);
}

static inline const char *call_table_name(const struct call_table *table, uint32_t function)
{
	return interned_text(table->names, table->functions.items[function].name);
}

/* False if either line is unknown, or they are absurdly far apart. */
bool line_offset(int64_t line, int64_t start_line, int32_t *offset);
