/*
 * What EBP holds at each instruction of a 32-bit function. Such images have no call-frame information, so this follows
 * every path from the function's entry. Code that no path reaches gets no verdict: it may be data, a handler, or
 * another function.
 */
#pragma once

#include "objects/pe/x86_step.h"

enum ebp_state {
	EBP_NOT_REACHED,
	EBP_MID_INSTRUCTION, /* a later byte of one that is reached */
	EBP_CALLERS,         /* it still, or again, holds what the caller left in it */
	EBP_CALLERS_SAVED,   /* likewise, and it has been pushed */
	EBP_OWN_FRAME,
	EBP_SCRATCH, /* it is in use as a general register */
	EBP_UNSURE,
};

/* Fills `states`, which is zeroed and has an enum ebp_state for each of the `size` bytes from `entry` on. */
void x86_frames_follow(const struct pe_file *file, uint32_t entry, uint32_t size, uint8_t *states);
