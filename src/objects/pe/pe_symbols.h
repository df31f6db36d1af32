/* The names in an image's COFF symbol table and export table. */
#pragma once

#include "objects/pe/pe_file.h"
#include "objects/symbol_table.h"

/* These fill an empty table with RVAs and finish it. `file` must outlive it. */
void pe_read_exports(const struct pe_file *file, struct symbol_table *table);
/* Returns whether local functions are named too. */
bool pe_read_coff_symbols(const struct pe_file *file, struct symbol_table *table);

/* Likewise for a 32-bit image: the pointers that the loader fills in, each named as pe_read_exports names its target.
 */
void pe_read_x86_imports(const struct pe_file *file, struct symbol_table *table);

/* Every function that the file itself names, as stored, in no order. */
void pe_each_symbol(const struct pe_file *file, void (*visit)(void *context, uint32_t rva, const char *name),
		    void *context);

/*
 * A linker's name without what 32-bit x86 adds: `_f`, `_f@8`, `@f@8` and `f@@8` all give `f`. Only for that machine.
 * The result points into `name` or into the arena.
 */
const char *pe_undecorate(const char *name, struct arena *arena);
