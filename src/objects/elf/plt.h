/* Names for the stubs through which a binary calls other binaries. */
#pragma once

#include "objects/elf/elf_file.h"
#include "objects/symbol_table.h"

/* Adds "name@plt" for each stub, on x86 and arm64. `functions`, a finished table, names the binary's own ifuncs. */
void plt_read(const struct elf_file *binary, const struct symbol_table *functions, struct symbol_table *stubs);
