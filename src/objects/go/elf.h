#pragma once

#include "objects/elf/elf_file.h"
#include "objects/go/table.h"

/* As go_table_open, and quick to say that a file is not Go. `file` must stay open as long as the table. */
struct go_table *go_table_open_elf(const struct elf_file *file, struct error *err);
/* Whether Go's linker had a part in the file, which may be a debug file without the tables. */
bool elf_file_is_go(const struct elf_file *file);
