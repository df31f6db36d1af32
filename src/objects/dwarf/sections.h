/* The DWARF sections that symbolizing needs, expanded. The rest of this folder reads these, whatever file held them. */
#pragma once

#include "objects/dwarf/elf_image.h"

enum section_id {
	SECTION_INFO,
	SECTION_LINE,
	SECTION_STR,
	SECTION_ABBREV,
	SECTION_LINE_STR,
	SECTION_STR_OFFSETS,
	SECTION_ADDR,
	SECTION_RANGES,
	SECTION_RNGLISTS,
	SECTION_COUNT
};

/* A missing section is empty. */
struct debug_sections {
	struct cursor data[SECTION_COUNT];
	byte_vec expanded[SECTION_COUNT]; /* owns the bytes of those that were compressed or relocated */
	struct elf_image image;           /* for libdw */
};

/* `suffix` is "" or ".dwo". The file must outlive the sections, which need deinit after a failure too. */
bool debug_sections_from_elf(struct debug_sections *sections, const struct elf_file *file, const char *suffix,
			     unsigned jobs, struct error *err);
/* Makes the image that readers need. `file` is the one that the sections came from, or NULL for parts of a package. */
void debug_sections_make_image(struct debug_sections *sections, const struct elf_file *file);
void debug_sections_deinit(struct debug_sections *sections);
/* Any one section, in place or else in `expanded`. A missing one is empty. */
bool debug_section_load(const struct elf_file *file, const char *name, struct cursor *data, byte_vec *expanded,
			struct error *err);
