#pragma once

#include "base/warnings.h"
#include "binaries/binaries.h"
#include "profile/unwinder.h"
#include "unwind/settings.h"

/*
 * Puts back the callers that frame-pointer walks skipped, and labels the stacks where it cannot. Returns whether it
 * warned that a program has no frame pointers.
 */
bool callers_recover(struct profile *profile, struct binaries *binaries, const struct unwinder_settings *settings,
		     struct caller_counts *counts, struct warnings *warnings);
