/*
 * Turns what a recording holds about a stack into the whole stack, with the help of the recorded binaries.
 *
 * A sample with registers and a copy of the stack is unwound frame by frame as it is read (rules.c, steps.c). A call
 * chain that the kernel made by following frame pointers may lack the leaf's caller: on arm64 the link register
 * supplies it at once, and otherwise it is inferred after all samples are in (callers.c). Branch records become
 * execution counts (branches.c).
 */
#pragma once

#include "binaries/code.h"
#include "profile/unwinder.h"
#include "unwind/settings.h"

/* NULL if a --binary cannot be read. `options` must outlive it. */
struct unwinder *unwinder_create(const struct symbolize_options *options, struct unwinder_settings settings,
				 struct warnings *warnings, struct error *err);
/* Takes NULL too. */
void unwinder_destroy(struct unwinder *unwinder);
