/* The vdso has no file, but every process has a copy of its kernel's. */
#pragma once

#include "objects/elf/elf_file.h"
#include "profile/profile.h"

/* This machine's vdso, if it is the module's; or NULL. */
struct elf_file *own_vdso_for(const struct profile *profile, const struct module *module);
/* Equal for modules that, on one kernel, have the same vdso. */
uint32_t vdso_flavor(const struct module *module);
