/* The sources of symbols in a module's ELF files. */
#pragma once

#include "binaries/symbols.h"

/* Adds those that `symbols->files` offer, best first. With `only_tables`, just the symbol tables. */
void symbols_add_elf_sources(struct module_symbols *symbols, bool only_tables);
/* The DWARF of one of those files, by itself. */
struct symbol_source symbols_elf_dwarf(struct module_symbols *symbols, const struct elf_file *file);
