/* The ways to step from one frame of a stack dump to its caller. */
#pragma once

#include "objects/dwarf/cfi.h"
#include "profile/unwinder.h"

struct dump_walk {
	struct user_state state; /* its registers are the current frame's; its stack stays the dump */
	const struct register_roles *roles;
	uint64_t dump_start;
	bool is_interrupted; /* the frame's address is an instruction to resume, and its link register is live */
};

enum step_result { STEP_TAKEN, STEP_OUTERMOST, STEP_DUMP_ENDED, STEP_FAILED };

/* Each leaves the return address in the program counter. One that fails changes nothing. */
enum step_result step_by_cfi(struct dump_walk *walk, const struct cfi_rule *rule);
/* For a function that has put `size` bytes on the stack, with the frame pointer first if `saves_frame_pointer`. */
enum step_result step_by_frame_size(struct dump_walk *walk, uint32_t size, bool saves_frame_pointer);
enum step_result step_by_frame_pointer(struct dump_walk *walk);
/* A 64-bit converter has no copy of the 32-bit vdso, so its two kinds of frame are told by what is on the stack. */
enum step_result step_in_i386_vdso(struct dump_walk *walk);
