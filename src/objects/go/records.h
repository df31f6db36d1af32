/* Decodes the entries of Go's tables: functions, inlined calls and pc-value tables. Only for this folder. */
#pragma once

#include "base/vec.h"
#include "objects/go/layout.h"

#define GO_NO_OFFSET UINT32_MAX

/* The runtime's _func. */
struct go_record {
	uint32_t entry_offset;
	const char *name;
	uint32_t frame_sizes, files, lines, inline_indexes; /* offsets of pc-value tables, or 0 */
	uint32_t unit, start_line;
	uint32_t inline_tree; /* or GO_NO_OFFSET */
	uint8_t id, flags;
};

struct go_inlined_call {
	const char *name;
	uint32_t start_line;
	uint32_t parent_pc; /* from the function's entry: an instruction that has the position of the call */
	uint8_t id;
};

/* A value of a pc-value table, which holds from the end of the run before. */
struct go_pc_run {
	uint64_t end; /* from the function's entry */
	int32_t value;
};

/* A pc-value table, decoded as far as it was needed. Zero it at first, and free `runs` at last. */
struct go_pc_values {
	struct cursor rest;
	VEC(struct go_pc_run) runs;
};

/* Where the record of the function with this index lies. */
uint32_t go_record_offset(const struct go_table *table, uint32_t index);
bool go_read_record(const struct go_table *table, uint32_t offset, struct go_record *record);
/* Reads an entry of the function's inline tree, whose offset counts from `function_data`. */
bool go_read_inlined_call(const struct go_table *table, struct cursor function_data, const struct go_record *record,
			  uint32_t index, struct go_inlined_call *call);
/* `index` is a value of the function's `files`. NULL if there is no such file. */
const char *go_file_name(const struct go_table *table, const struct go_record *record, uint32_t index);

/* Turns to the pc-value table at `offset`. */
void go_values_restart(const struct go_table *table, struct go_pc_values *values, uint32_t offset);
/* `pc` counts from the function's entry. Negative where there is no value. */
int32_t go_value_at(const struct go_table *table, struct go_pc_values *values, uint64_t pc);
/* As go_value_at, for a single question to the table at `offset`. -1 where there is no value. */
int32_t go_value_once(const struct go_table *table, uint32_t offset, uint64_t pc);
