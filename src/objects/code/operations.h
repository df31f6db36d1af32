/* What an instruction does, as far as its cost and the flow of control go. */
#pragma once

/* Instructions that cost about the same. Memory operands are told apart in flow_instruction.memory. */
enum operation {
	OPERATION_SIMPLE, /* integer arithmetic, logic, shifts, selects */
	OPERATION_MOVE,   /* between registers or to and from memory, also of vectors, with nothing computed */
	OPERATION_NOP,    /* padding, prefetches, and marks such as endbr64 and bti */
	OPERATION_COMPARE,
	OPERATION_PUSH_POP, /* also arm64's pairs at the stack pointer */
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE, /* also of floats, and square roots */
	OPERATION_VECTOR, /* of integers, and shuffles */
	OPERATION_FLOAT,  /* scalar or vector, and conversions */
	OPERATION_ATOMIC, /* locked, exclusive, fences */
	/* Its time says nothing of its count: repeated string instructions, system calls, pause, cpuid and the like. */
	OPERATION_UNBOUNDED,
	OPERATION_BRANCH, /* conditional */
	OPERATION_JUMP,
	OPERATION_INDIRECT_JUMP,
	OPERATION_CALL,
	OPERATION_INDIRECT_CALL,
	OPERATION_RETURN,
	OPERATION_TRAP,
	OPERATION_COUNT,
};

enum {
	MEMORY_READ = 1,
	MEMORY_WRITE = 2,
	MEMORY_IS_NEAR = 4, /* at the stack pointer, x86's frame pointer or a fixed address, so most likely cached */
};
