#include "objects/go/records.h"

enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };
enum { INLINED_CALL_SIZE_1_18 = 20, INLINED_CALL_SIZE_1_20 = 16 };

/* NULL unless a string starts there. */
static const char *string_at(struct cursor strings, uint32_t offset)
{
	cursor_seek(&strings, offset ? offset - 1 : 0);
	if (offset && cursor_u8(&strings))
		return NULL;
	const char *text = cursor_string(&strings);
	return *text ? text : NULL;
}

static uint32_t item_or(struct cursor array, uint64_t index, uint32_t missing)
{
	cursor_seek(&array, index * 4);
	uint32_t item = cursor_u32(&array);
	return array.failed ? missing : item;
}

bool go_read_record(const struct go_table *table, uint32_t offset, struct go_record *record)
{
	struct cursor bytes = cursor_at(table->functions, offset);
	record->entry_offset = cursor_u32(&bytes);
	record->name = string_at(table->names, cursor_u32(&bytes));
	cursor_skip(&bytes, 8); /* args, deferreturn */
	record->frame_sizes = cursor_u32(&bytes);
	record->files = cursor_u32(&bytes);
	record->lines = cursor_u32(&bytes);
	uint32_t pcdata_count = cursor_u32(&bytes);
	record->unit = cursor_u32(&bytes);
	record->start_line = table->has_start_lines ? cursor_u32(&bytes) : 0;
	record->id = cursor_u8(&bytes);
	record->flags = cursor_u8(&bytes);
	cursor_skip(&bytes, 1);
	uint8_t funcdata_count = cursor_u8(&bytes);
	record->inline_indexes = item_or(cursor_split_array(&bytes, pcdata_count, 4), PCDATA_INLINE_INDEX, 0);
	record->inline_tree =
		item_or(cursor_split_array(&bytes, funcdata_count, 4), FUNCDATA_INLINE_TREE, GO_NO_OFFSET);
	return !bytes.failed && record->name;
}

uint32_t go_record_offset(const struct go_table *table, uint32_t index)
{
	return item_or(table->functions, (uint64_t)index * 2 + 1, GO_NO_OFFSET);
}

bool go_read_inlined_call(const struct go_table *table, struct cursor function_data, const struct go_record *record,
			  uint32_t index, struct go_inlined_call *call)
{
	bool is_recent = table->has_start_lines;
	uint64_t size = is_recent ? INLINED_CALL_SIZE_1_20 : INLINED_CALL_SIZE_1_18;
	struct cursor bytes = cursor_at(function_data, record->inline_tree + index * size);
	cursor_skip(&bytes, is_recent ? 0 : 2); /* parent */
	call->id = cursor_u8(&bytes);
	cursor_skip(&bytes, is_recent ? 3 : 9); /* padding; in the old layout also file and line */
	call->name = string_at(table->names, cursor_u32(&bytes));
	call->parent_pc = cursor_u32(&bytes);
	call->start_line = is_recent ? cursor_u32(&bytes) : 0;
	return record->inline_tree != GO_NO_OFFSET && !bytes.failed && call->name;
}

const char *go_file_name(const struct go_table *table, const struct go_record *record, uint32_t index)
{
	return string_at(table->files, item_or(table->units, (uint64_t)record->unit + index, GO_NO_OFFSET));
}

static const struct go_pc_run before_first_run = {0, -1};

static struct cursor pc_values_at(const struct go_table *table, uint32_t offset)
{
	return cursor_at(table->pc_values, offset ? offset : UINT64_MAX);
}

/* Turns `run` into the next one. At the end of the table, the cursor fails. */
static bool next_run(const struct go_table *table, struct cursor *bytes, struct go_pc_run *run)
{
	uint32_t change = (uint32_t)cursor_uleb(bytes);
	bytes->failed |= !change && run->end;
	uint32_t length = (uint32_t)cursor_uleb(bytes);
	run->value = (int32_t)((uint32_t)run->value + ((change >> 1) ^ -(change & 1)));
	run->end += (uint64_t)length * table->pc_quantum;
	return !bytes->failed;
}

int32_t go_value_once(const struct go_table *table, uint32_t offset, uint64_t pc)
{
	struct cursor bytes = pc_values_at(table, offset);
	for (struct go_pc_run run = before_first_run; next_run(table, &bytes, &run);)
		if (pc < run.end)
			return MAX(run.value, -1);
	return -1;
}

int32_t go_value_at(const struct go_table *table, struct go_pc_values *values, uint64_t pc)
{
	struct go_pc_run run = values->runs.count ? *vec_last(&values->runs) : before_first_run;
	while (run.end <= pc) {
		if (!next_run(table, &values->rest, &run))
			return -1;
		vec_push(&values->runs, run);
	}
	size_t index = vec_count_up_to(&values->runs, pc);
	return index < values->runs.count ? values->runs.items[index].value : -1;
}

void go_values_restart(const struct go_table *table, struct go_pc_values *values, uint32_t offset)
{
	values->rest = pc_values_at(table, offset);
	values->runs.count = 0;
}
