/* Split DWARF: finds the rest of a skeleton unit, in a .dwp package or a .dwo file. */
#pragma once

#include "objects/dwarf/unit.h"

struct split_package {
	struct elf_file *file;
	struct debug_sections sections;
	struct cursor index;
};

/* Threads may share one. A zeroed one has nowhere to look but where the units say. */
struct split_finder {
	string_list folders;
	VEC(struct split_package) packages;
};

/* Must not move while it is open. */
struct split_unit {
	struct debug_reader *reader;
	Dwarf_Die entry;
	struct debug_sections sections;
	struct elf_file *file; /* NULL for a package's unit */
};

/* Looks beside each of `binaries` and in `folders`. Opens the packages that are named after a binary. */
void split_finder_init(struct split_finder *finder, const text_vec *binaries, const text_vec *folders, unsigned jobs);
void split_finder_deinit(struct split_finder *finder);

/* Only a unit with the skeleton's id is taken. On failure there is nothing to close. */
bool split_unit_open(struct split_unit *split, const struct split_finder *finder, const struct unit *skeleton);
void split_unit_close(struct split_unit *split);
