/* The symbols that an image holds itself: Go's tables, DWARF, COFF symbols and, as a last resort, exports. */
#pragma once

#include "symbolize/image.h"
#include "symbolize/pe/pe_file.h"

/* Appends them to the image's sources, best first. They are asked with RVAs. `file` must outlive them. */
void image_add_pe_sources(struct image *image, const struct pe_file *file);

/* Every function that the file itself names, as stored, in no order. */
void pe_each_symbol(const struct pe_file *file, void (*visit)(void *context, uint32_t rva, const char *name),
		    void *context);
