/* ELF files that are compressed as a whole, as kernel modules often are. */
#pragma once

#include "objects/elf/elf_file.h"

/* Like elf_file_open, but also for a file in xz, zstd or gzip format, whatever its name. */
struct elf_file *compressed_elf_open(const char *path, struct error *err);
