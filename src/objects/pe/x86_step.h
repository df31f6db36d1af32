/* One instruction of a 32-bit x86 image, as far as control flow and the frame pointer go. Safe in any thread. */
#pragma once

#include "objects/pe/pe_file.h"

enum x86_control {
	X86_ONWARD,
	X86_CALL,   /* to `target` */
	X86_BRANCH, /* to `target`, or onward */
	X86_JUMP,
	X86_INDIRECT_CALL, /* `target` is the place of the pointer if that is fixed, or else 0 */
	X86_INDIRECT_JUMP,
	X86_TABLE_JUMP, /* through the table of addresses at `target` */
	X86_RETURN,
	X86_TRAP,
};

enum ebp_effect {
	EBP_UNTOUCHED,
	EBP_PUSHED,
	EBP_POPPED,       /* also by `leave` */
	EBP_SET_TO_ESP,   /* also by `enter` */
	EBP_SET_NEAR_ESP, /* by `lea` */
	EBP_OVERWRITTEN,
};

struct x86_step {
	uint32_t size, target; /* an RVA */
	enum x86_control control;
	enum ebp_effect effect;
	bool addresses_by_ebp;
};

/* Whether the next instruction may follow it. */
static inline bool x86_step_goes_on(const struct x86_step *step)
{
	return step->control == X86_ONWARD || step->control == X86_BRANCH || step->control == X86_CALL ||
	       step->control == X86_INDIRECT_CALL;
}

/* False outside the code, and for bytes that are no instruction. */
bool x86_step_at(const struct pe_file *file, uint32_t rva, struct x86_step *step);
