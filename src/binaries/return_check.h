/* Whether a file without a recorded build id can be the one whose calls made the recorded stacks. */
#pragma once

#include "objects/elf/elf_file.h"
#include "profile/profile.h"

/* False only if so many return addresses follow no call that signals and broken walks cannot explain them. */
bool return_addresses_fit(const struct elf_file *file, const struct profile *profile, const struct module *module);
