/* Tells from the name of a Linux mapping what is behind it. */
#pragma once

#include "profile/profile.h"

#define KERNEL_MODULE_NAME "[kernel.kallsyms]"

enum module_kind module_kind_of(const char *path, bool in_kernel);
/* "_text" for "[kernel.kallsyms]_text". NULL if the name has no such suffix. */
const char *kernel_anchor_of(const char *path);
bool path_is_shared_library(const char *path);
/* For a profile of another tool, which does not say. */
bool mapping_looks_like_windows(const char *path, const char *build_id);
