/* An ELF file as an object. */
#pragma once

#include "objects/elf/elf_file.h"
#include "objects/object.h"

/* `file` must outlive the object. */
struct object *object_of_elf(const struct elf_file *file);
/* The object owns the file that this opens. NULL on failure, as for elf_file_open. */
struct object *object_open_elf(const char *path, struct error *err);
