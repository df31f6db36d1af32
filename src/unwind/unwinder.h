/* Finishes stacks from the recorded binaries: unwinds stack dumps, and recovers callers that a walk skipped. */
#pragma once

#include "profile/unwinder.h"
#include "symbolize/symbolize.h"

/* NULL if a --binary cannot be read. `options` must outlive it. */
struct unwinder *unwinder_create(const struct symbolize_options *options, bool recovers_callers,
				 struct warnings *warnings, struct error *err);
/* Takes NULL too. */
void unwinder_destroy(struct unwinder *unwinder);
