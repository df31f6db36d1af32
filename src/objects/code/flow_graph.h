/* The basic blocks of one function and the edges between them, for x86-64 and arm64. */
#pragma once

#include "objects/code/function_map.h"
#include "objects/object.h"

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

struct flow_instruction {
	uint64_t address;
	uint8_t size;
	uint8_t operation; /* an enum operation */
	uint8_t memory;    /* of its explicit operands */
	uint32_t block;
};

/* How control can leave the function at a block's end. A conditional tail call has an edge as well. */
enum block_exit {
	EXIT_NONE,
	EXIT_RETURN,
	EXIT_TAIL_CALL, /* it has a flow_call */
	EXIT_NEVER,     /* a trap, or a call that does not return */
	EXIT_UNKNOWN,   /* an indirect jump whose table was not found, or bytes that do not decode */
};

/* A call that returns does not end a block. */
struct flow_block {
	uint32_t first_instruction, instruction_count;
	uint32_t first_edge, edge_count; /* those that leave it */
	enum block_exit exit;
	uint32_t part; /* in the function map */
};

enum edge_kind {
	EDGE_FALL_THROUGH,
	EDGE_TAKEN, /* by a direct jump, conditional or not */
	EDGE_TABLE, /* by an indirect jump */
};

/* No two have the same ends. */
struct flow_edge {
	uint32_t from, to;
	enum edge_kind kind;
};

struct flow_call {
	uint32_t instruction;
	bool is_tail;
	bool is_indirect; /* but not through an import's pointer or a GOT slot, whose target is fixed */
	/* The index of the part that a direct call enters, past any stub inside the binary; else NO_ID. */
	uint32_t callee;
};

/*
 * Holds all of the function's code but padding and data, so also blocks that no edge leads to: landing pads, and the
 * targets of a jump with EXIT_UNKNOWN.
 */
struct flow_graph {
	VEC(struct flow_instruction) instructions; /* by address */
	VEC(struct flow_block) blocks;             /* likewise */
	VEC(struct flow_edge) edges;               /* by `from` */
	VEC(struct flow_call) calls;               /* by instruction */
	uint32_t entry;                            /* a block; not the first if a cold part lies before it */
};

bool flow_graph_knows_machine(uint16_t machine);
/*
 * Decodes all parts of `function`, an index into the map. False, with an empty graph, if it has no code or too much.
 * The time is linear in the code's size. Threads may call it at once.
 */
bool flow_graph_decode(struct flow_graph *graph, const struct object *object, const struct function_map *map,
		       uint32_t function);
void flow_graph_deinit(struct flow_graph *graph);

/* The index of the instruction that covers `address`, or NO_ID. */
uint32_t flow_graph_instruction_at(const struct flow_graph *graph, uint64_t address);
