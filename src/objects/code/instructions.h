/* Decodes machine code as far as finding calls and frame set-up needs. Threads may call these at once. */
#pragma once

#include "base/cursor.h"

enum instruction_kind {
	INSTRUCTION_OTHER,
	INSTRUCTION_CALL,
	INSTRUCTION_INDIRECT_CALL,
	INSTRUCTION_JUMP, /* to a fixed target, conditional or not */
	INSTRUCTION_RETURN,
	INSTRUCTION_LOAD_ADDRESS,         /* `operand`, relative to the instruction */
	INSTRUCTION_STORE_FRAME_POINTER,  /* to the stack pointer plus `operand` */
	INSTRUCTION_SET_FRAME_POINTER,    /* to the stack pointer plus `operand` */
	INSTRUCTION_FOLLOW_FRAME_POINTER, /* loads it from where it points */
	INSTRUCTION_RELEASE_STACK,        /* of `operand` bytes */
};

struct instruction {
	enum instruction_kind kind;
	unsigned size;
	uint64_t operand; /* a call's or jump's target, or as above; for other kinds it means nothing */
};

/* Decodes the instruction at the start of `code`. False if there is none, or the machine is not x86 or arm64. */
bool instruction_decode(uint16_t machine, struct cursor code, uint64_t address, struct instruction *instruction);

/* What x86 instructions were found to be, by the bytes before their operands. Threads may share one. */
struct instruction_memo *instruction_memo_create(void);
void instruction_memo_destroy(struct instruction_memo *memo);

/* As instruction_decode, and quicker over much code of one machine. */
bool instruction_recall(struct instruction_memo *memo, uint16_t machine, const struct cursor *code, uint64_t address,
			struct instruction *instruction);
