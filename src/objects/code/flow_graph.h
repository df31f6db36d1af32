/* The basic blocks of one function and the edges between them, for x86-64 and arm64. */
#pragma once

#include "objects/code/function_map.h"
#include "objects/code/operations.h"
#include "objects/object.h"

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
