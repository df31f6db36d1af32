/* The function map of an ELF binary. */
#pragma once

#include "objects/code/function_map.h"
#include "objects/elf/elf_file.h"
#include "objects/object.h"

/* `object` is that of `binary`, and `debug` may be NULL. Names point into both files, so keep them open. */
void elf_functions_read(struct function_map *map, const struct object *object, const struct elf_file *binary,
			const struct elf_file *debug);
/* The index of .eh_frame: pairs of a function's and its record's distance from `*base`. Empty if there is none. */
struct cursor elf_frame_index(const struct elf_file *file, uint64_t *base);
