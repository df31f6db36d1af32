/* The DWARF of a relocatable file, such as a kernel module, lacks its addresses and offsets until this fills them in.
 */
#pragma once

#include "objects/elf/elf_file.h"

/* Where .text is put. Not at 0, which ends DWARF's lists. All other code is put far above, where nobody asks. */
enum { RELOCATED_TEXT = 0x10000 };

/* Applies the relocations of `section` to `content`, its decompressed bytes. Fails for any that is not understood. */
bool relocate_section(const struct elf_file *file, const struct elf_section *section, uint8_t *content, size_t size,
		      struct error *err);
