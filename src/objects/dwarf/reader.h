/* The entries of .debug_info, which libdw walks, and the values of their attributes. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "objects/dwarf/sections.h"

/* For one thread at a time. */
struct debug_reader {
	Dwarf *dwarf; /* NULL in a supplement that holds only strings */
	const struct debug_sections *sections;
	struct debug_reader *supplement; /* dwz's shared file, or NULL */
	Elf *elf;
};

/* As debug_sections_load, and makes their image. */
bool debug_reader_load(struct debug_sections *sections, const struct object *object, const char *suffix, unsigned jobs,
		       struct error *err);
/*
 * The sections must have their image, and outlive the reader.
 * `supplement` may be NULL. Gives NULL if libdw refuses.
 */
struct debug_reader *debug_reader_open(const struct debug_sections *sections, const struct debug_sections *supplement);
void debug_reader_close(struct debug_reader *reader);

/* A constant, offset or index as stored. Any other form fails the cursor. */
uint64_t form_read_number(struct cursor *bytes, uint64_t form, unsigned offset_size);
/* The bytes from an attribute's value to the end of its section. */
struct cursor attribute_bytes(const struct debug_reader *reader, const Dwarf_Attribute *attribute);
/* NULL if the attribute is absent (zeroed), empty or unreadable. The text lies in the sections. */
const char *attribute_text(const struct debug_reader *reader, Dwarf_Attribute *attribute);
/* The entry that an attribute refers to. False if it is absent or leads nowhere. */
bool attribute_entry(const struct debug_reader *reader, Dwarf_Attribute *attribute, Dwarf_Die *entry);
/* A line, column or file number; 0 if there is none. */
uint32_t attribute_small_number(Dwarf_Attribute *attribute);

/* Moves to the next sibling: 0 if there is one, 1 at the end, -1 for damage. Never moves backwards. */
int entry_advance(Dwarf_Die *entry);
