/* What a function is called and where it starts, gathered from the entries that its code refers to. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "objects/dwarf/reader.h"

struct function_name {
	const char *linkage_name, *name; /* either may be NULL */
	uint32_t start_line;
	bool is_go_wrapper;
	bool is_artificial; /* the compiler made it up */
};

/* Set the first four fields and zero the rest, which are caches. */
struct name_finder {
	const struct debug_reader *reader;
	struct arena *strings; /* gets the names, which so outlive the reader */
	bool qualify;          /* put namespaces and classes before a name that has no linkage name */
	bool is_by_gcc;

	VEC(struct function_name) names;
	struct pair_map name_of_origin;
	u64_vec children; /* for each entry that was searched: a count, and its children's offsets */
	struct pair_map children_of_entry;
};

/* `entry` is a subprogram or an inlined call. */
struct function_name name_finder_get(struct name_finder *finder, Dwarf_Die *entry);
void name_finder_deinit(struct name_finder *finder);
