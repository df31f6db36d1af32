/*
 * Turns what a recording holds about a stack into the whole stack, with the help of the recorded binaries.
 *
 * A sample with registers and a copy of the stack is unwound frame by frame as it is read (rules.c, steps.c). A call
 * chain that the kernel made by following frame pointers may lack the leaf's caller: on arm64 the link register
 * supplies it at once, and otherwise it is inferred after all samples are in (callers.c). Branch records become
 * execution counts (branches.c).
 */
#pragma once

#include "base/warnings.h"
#include "binaries/binaries.h"
#include "profile/unwinder.h"
#include "unwind/settings.h"

/* `binaries` must outlive it. */
struct unwinder *unwinder_create(struct binaries *binaries, struct unwinder_settings settings,
				 struct warnings *warnings);
/* Takes NULL too. */
void unwinder_destroy(struct unwinder *unwinder);
