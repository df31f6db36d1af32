/* The DWARF sections that symbolizing needs, decompressed. The rest of this folder reads these, whatever file held
 * them. */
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
	byte_vec copies[SECTION_COUNT]; /* owns the bytes of those that were compressed or relocated */
	struct elf_image image;         /* for libdw */
};

/*
 * `suffix` is "" or ".dwo". The file must outlive the sections, which need deinit after a failure too. They come
 * zeroed, or with the copies of an earlier load of the same file.
 */
bool debug_sections_load(struct debug_sections *sections, const struct object *object, const char *suffix,
			 unsigned jobs, struct error *err);
/* Makes the image that readers need. `object` is the one that the sections came from, or NULL for parts of a package.
 */
void debug_sections_make_image(struct debug_sections *sections, const struct object *object);
void debug_sections_deinit(struct debug_sections *sections);
/* Any one section, in place or else in `copy`. A missing one is empty. */
bool debug_section_load(const struct object *object, const char *name, struct cursor *data, byte_vec *copy,
			struct error *err);
