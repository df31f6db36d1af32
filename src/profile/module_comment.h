/* What a pprof Mapping has no field for travels in a comment, which pprof hides. docs/profile.md lists its keys. */
#pragma once

#include "profile/profile.h"

/* For the caller to free. */
char *module_comment_format(const struct profile *profile, const struct module *module);
