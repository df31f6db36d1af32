/* What registers hold along one path through a function, as far as that leads to a jump's table. */
#pragma once

#include "objects/code/jump_tables.h"

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_CONSTANT, /* `table.address` */
	VALUE_ELEMENT,  /* the address of some entry of the table */
	VALUE_ENTRY,    /* some entry of the table, shifted and added to its base */
};

struct value {
	struct table_shape table;
	enum value_kind kind;
	uint32_t origin; /* the value of which it is a copy, or itself */
	uint32_t limit;  /* it is less than this; 0 if unknown */
	uint32_t join;   /* that of the path when it was computed */
};

struct path {
	uint32_t registers[REGISTER_COUNT]; /* values */
	uint32_t comparison;                /* the instruction that set the flags, plus one; or 0 */
	uint32_t compared;                  /* the origin of its operand */
	uint32_t check, checked, limit;     /* likewise for the last that a branch turned into a limit */
	uint32_t join; /* where others last joined it. Limits from before hold only for this path */
	int64_t stack_depth;
};

struct register_values {
	const struct listing *listing;
	struct value *values;   /* what each instruction computed, what each register held at first, and a blank */
	struct pair_map spills; /* from a place on the stack to the last constant that was stored there */
};

void register_values_init(struct register_values *values, const struct listing *listing);
void register_values_deinit(struct register_values *values);
/* One on which nothing is known. */
struct path register_values_start(const struct register_values *values);
/* Applies instruction `i` to the path, and returns what it computed. */
const struct value *register_values_step(struct register_values *values, struct path *path, uint32_t i);
/* Notes what follows from a branch being taken or not. */
void register_values_branch(const struct register_values *values, struct path *path, enum branch_condition condition,
			    bool is_taken);
