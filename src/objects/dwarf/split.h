/* Split DWARF: gives a skeleton unit the rest of its entries, from a .dwp package or a .dwo file. */
#pragma once

#include "objects/dwarf/files.h"
#include "objects/dwarf/unit.h"

struct split_package {
	struct object *file;
	struct debug_sections sections;
	struct cursor index;
};

/* Threads may share one. A zeroed one has no packages. */
struct split_packages {
	VEC(struct split_package) list;
};

/* Must not move while it is open. */
struct split_unit {
	struct debug_reader *reader;
	Dwarf_Die entry;
	struct debug_sections sections;
	struct object *file; /* NULL for a package's unit */
};

void split_packages_open(struct split_packages *packages, const struct dwarf_file_finder *finder, unsigned jobs);
void split_packages_deinit(struct split_packages *packages);

/* Only a unit with the skeleton's id is taken. On failure there is nothing to close. */
bool split_unit_open(struct split_unit *split, const struct split_packages *packages,
		     const struct dwarf_file_finder *finder, const struct unit *skeleton);
void split_unit_close(struct split_unit *split);
