/* What a frame-pointer walk makes of a sample. */
#pragma once

#include "binaries/code.h"
#include "unwind/x86_functions.h"

enum walk_fault {
	WALK_IS_SOUND,
	WALK_SKIPS_CALLER, /* the frame pointer is not yet, or no longer, the leaf's own */
	WALK_ADDS_FRAME,   /* the leaf has put up a mock frame, so the first caller is junk */
	WALK_IS_UNKNOWN,   /* the first caller can be neither trusted nor repaired, as in Go code without its tables */
};

/* `entry` is that of the function around `pc`. */
enum walk_fault walk_fault_by_cfi(const struct binary_code *file, uint64_t entry, uint64_t pc);
enum walk_fault walk_fault_in_go(const struct binary_code *file, const struct go_function *function, uint64_t pc);
/* For a 32-bit Windows image. What cannot be proved counts as sound, and stays as recorded. */
enum walk_fault walk_fault_in_x86(struct x86_functions *functions, uint64_t pc);
/* On arm64: whether the walk skips the caller, and the link register holds the return address into it. */
bool caller_is_in_link_register(const struct binary_code *file, uint64_t pc);
