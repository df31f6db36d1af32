/* Warns of options that had no effect, which is most often a slip of the pen. */
#pragma once

#include "base/warnings.h"
#include "session/settings.h"

/* For a profile that is symbolized, and whose source paths are yet to be rewritten. */
void unused_options_warn(struct warnings *warnings, const struct settings *settings, const struct profile *profile);
/* Of the warnings of two profiles, keeps those of options that served neither. */
void unused_options_of_both(struct warnings *warnings, const struct warnings *first, const struct warnings *second);
