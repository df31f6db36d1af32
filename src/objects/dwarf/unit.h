/*
 * A compile unit, and the addresses that its entries cover. Range lists are read here because libdw can do so for a
 * split unit only if it found the .dwo file by itself, and because it does not tell discarded code from the rest.
 */
#pragma once

#include "objects/dwarf/reader.h"

struct address_range {
	uint64_t start, end;
};
typedef VEC(struct address_range) range_vec;

struct unit {
	uint64_t entry_offset;
	uint16_t version;
	uint8_t address_size, offset_size;
	bool has_lines;
	uint64_t line_offset;
	const char *directory;  /* or NULL */
	const char *split_name; /* of the .dwo file, if this is a skeleton */
	uint64_t split_id, split_ranges_base;

	uint64_t base_address;
	struct cursor addresses;   /* this unit's part of .debug_addr */
	struct cursor range_lists; /* .debug_ranges or .debug_rnglists */
	uint64_t range_table;      /* where in those the table for DW_FORM_rnglistx is */
	const range_vec *code;     /* the file's executable sections, sorted */
	/* Discarded code of this unit seems to lie between 0 and here. */
	uint64_t discarded_end;
};

/* An entry's attributes that place it and its call. Absent ones are zeroed. */
struct entry_place {
	Dwarf_Attribute low_pc, high_pc, ranges;
	Dwarf_Attribute call_file, call_line, call_column, discriminator;
};

/* `code` must outlive the unit. */
bool unit_read(struct unit *unit, const struct debug_reader *reader, Dwarf_Die *entry, const range_vec *code);
/* The id that a skeleton shares with its split unit, or 0. */
uint64_t unit_split_id(Dwarf_Die *entry);
/* The major version of the GCC that compiled a unit, or 0. A skeleton does not say; its split unit does. */
uint8_t unit_gcc_version(const struct debug_reader *reader, Dwarf_Die *entry);
/* Makes a copy of a skeleton describe the entries of its split unit, which are in `sections`. */
void unit_enter_split(struct unit *unit, const struct debug_sections *sections);
/*
 * False of what the linker discarded: that is left at 0, 1, -1 or -2, from where a long function would reach into
 * real code.
 */
bool unit_is_code(const struct unit *unit, struct address_range range);

bool entry_place_read(struct entry_place *place, Dwarf_Die *entry);
/*
 * Replaces `ranges` with the entry's ranges that are code. `discarded_end`, which may be NULL, gets the highest end of
 * those that were left at 0. False for damage.
 */
bool entry_place_ranges(const struct entry_place *place, const struct debug_reader *reader, const struct unit *unit,
			range_vec *ranges, uint64_t *discarded_end);
