/* Warns of the modules whose names are missing or unverified, busiest first. */
#pragma once

#include "base/warnings.h"
#include "session/loaded_profile.h"

void symbol_warnings_add(struct warnings *warnings, const struct loaded_profile *loaded);
