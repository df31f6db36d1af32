/*
 * Warns of what makes much of a profile useless, and says what to do. The profile shows the symptoms. The remedy also
 * depends on how it was recorded, so that none advises what was already done.
 */
#pragma once

#include "base/warnings.h"
#include "session/loaded_profile.h"
#include "session/settings.h"

/*
 * For a symbolized profile whose stacks are still as recorded. `is_program` has a flag for each module, and only the
 * stacks through those are judged; with NULL, all are.
 */
void advice_add(struct warnings *warnings, const struct settings *settings, const struct loaded_profile *loaded,
		const bool *is_program);
