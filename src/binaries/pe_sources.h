/* The symbols that an image holds itself: Go's tables, DWARF, COFF symbols and, as a last resort, exports. */
#pragma once

#include "binaries/symbols.h"

/* Appends them to the sources, best first. They are asked with RVAs. `file` must outlive them. */
void symbols_add_pe_sources(struct module_symbols *symbols, const struct pe_file *file);
