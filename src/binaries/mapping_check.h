/* Whether a file without a recorded build id can be what a loader mapped. */
#pragma once

#include "objects/elf/elf_file.h"
#include "profile/profile.h"

/* Where the module's executable mappings ended, as a file offset; 0 if that is not known for sure. */
uint64_t mapping_end_of(const struct profile *profile, const struct module *module);
/* False only if no loader would end a mapping of the file's code at that offset. */
bool mapping_end_fits(const struct elf_file *file, uint64_t end);
