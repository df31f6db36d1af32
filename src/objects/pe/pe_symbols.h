/* The names in an image's COFF symbol table and export table. */
#pragma once

#include "objects/pe/pe_file.h"
#include "objects/symbol_table.h"

/* These fill an empty table with RVAs and finish it. `file` must outlive it. */
void pe_read_exports(const struct pe_file *file, struct symbol_table *table);
/* Returns whether local functions are named too. */
bool pe_read_coff_symbols(const struct pe_file *file, struct symbol_table *table);
