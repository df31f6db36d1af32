/* The step from a module's offsets to its binary's link addresses. */
#pragma once

#include "objects/elf/elf_file.h"
#include "profile/profile.h"

typedef VEC(struct segment) segment_vec;

/* Appends the module's code segments. Appends none if they cannot be known for sure. Either file may be NULL. */
void layout_find(const struct module *module, const struct elf_file *binary, const struct elf_file *debug,
		 segment_vec *segments);
/* False for an offset in no segment. */
bool layout_address(const segment_vec *segments, uint64_t offset, uint64_t *address);
