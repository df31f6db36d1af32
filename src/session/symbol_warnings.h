/* Warns of the modules whose names are missing or unverified, busiest first. */
#pragma once

#include "base/warnings.h"
#include "session/loaded_profile.h"

void symbol_warnings_add(struct warnings *warnings, const struct loaded_profile *loaded);

/* What would let the file of an unverified module be checked. */
const char *unverified_remedy(const struct module *module);
