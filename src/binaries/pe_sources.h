/* The symbols that an image holds itself: Go's tables, DWARF, COFF symbols and, as a last resort, exports. */
#pragma once

#include "binaries/symbols.h"
#include "objects/pe/pe_file.h"

/* Appends them to the image's sources, best first. They are asked with RVAs. `file` must outlive them. */
void image_add_pe_sources(struct image *image, const struct pe_file *file);

/* Every function that the file itself names, as stored, in no order. */
void pe_each_symbol(const struct pe_file *file, void (*visit)(void *context, uint32_t rva, const char *name),
		    void *context);

/*
 * A linker's name without what 32-bit x86 adds: `_f`, `_f@8`, `@f@8` and `f@@8` all give `f`. Only for that machine.
 * The result points into `name` or into the arena.
 */
const char *pe_undecorate(const char *name, struct arena *arena);
