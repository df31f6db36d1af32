/* Call-frame information, from .eh_frame and .debug_frame: how to get from an address to its caller's registers. */
#pragma once

#include "base/arena.h"
#include "objects/object.h"

/* One operation of a DWARF expression. Signed operands are in two's complement. */
struct cfi_op {
	uint8_t opcode; /* a DW_OP_ constant */
	uint64_t operand, second_operand;
};

/* A DWARF expression, or where `op_count` is 0 the common case: a base plus `offset`. */
struct cfi_place {
	const struct cfi_op *ops;
	uint32_t op_count;
	uint8_t number; /* the register that it restores; for the frame's address, the base register */
	int64_t offset;
};

struct cfi_rule {
	struct cfi_place frame_address; /* the caller's stack pointer */
	const struct cfi_place *saved;  /* the registers that the function has saved, relative to that */
	uint8_t saved_count, return_register;
	bool is_signal_frame, is_outermost;
};

/* NULL if neither file has any. `debug` may be NULL. The binary's bytes must outlive it. */
struct cfi *cfi_open(const struct object *binary, const struct object *debug);
/* Takes NULL too. */
void cfi_close(struct cfi *cfi);
/* False for an address that it does not cover. The rule's parts are kept in `storage`. Safe in any thread. */
bool cfi_find(struct cfi *cfi, uint64_t address, struct cfi_rule *rule, struct arena *storage);
bool cfi_rule_saves(const struct cfi_rule *rule, unsigned number);
