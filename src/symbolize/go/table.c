#include "symbolize/go/table.h"

#include "base/text.h"
#include "symbolize/go/layout.h"

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };
enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };
enum { INLINED_CALL_SIZE_1_18 = 20, INLINED_CALL_SIZE_1_20 = 16 };
enum { CHECKED_INLINE_TREES = 32 };
#define NO_OFFSET UINT32_MAX

/* The runtime's _func. */
struct record {
	uint32_t entry_offset;
	const char *name;
	uint32_t frame_sizes, files, lines, inline_indexes; /* offsets of pc-value tables, or 0 */
	uint32_t unit, start_line;
	uint32_t inline_tree; /* or NO_OFFSET */
	uint8_t id, flags;
};

struct inlined_call {
	const char *name;
	uint32_t start_line;
	uint32_t parent_pc; /* from the function's entry: an instruction that has the position of the call */
	uint8_t id;
};

/* A value of a pc-value table, which holds from the end of the run before. */
struct run {
	uint64_t end; /* from the function's entry */
	int32_t value;
};

/* A pc-value table, decoded as far as it was needed. */
struct pc_values {
	struct cursor rest;
	VEC(struct run) runs;
};

struct go_decoder {
	const struct go_table *table;
	struct go_function function;
	struct record record;
	struct pc_values files, lines, inline_indexes;
};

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

static bool read_record(const struct go_table *table, uint32_t offset, struct record *record)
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
	record->inline_tree = item_or(cursor_split_array(&bytes, funcdata_count, 4), FUNCDATA_INLINE_TREE, NO_OFFSET);
	return !bytes.failed && record->name;
}

static uint32_t record_offset(const struct go_table *table, uint32_t index)
{
	return item_or(table->functions, (uint64_t)index * 2 + 1, NO_OFFSET);
}

static bool read_inlined_call(const struct go_table *table, const struct record *record, uint32_t index,
			      struct inlined_call *call)
{
	bool is_recent = table->has_start_lines;
	uint64_t size = is_recent ? INLINED_CALL_SIZE_1_20 : INLINED_CALL_SIZE_1_18;
	struct cursor bytes = cursor_at(table->function_data, record->inline_tree + index * size);
	cursor_skip(&bytes, is_recent ? 0 : 2); /* parent */
	call->id = cursor_u8(&bytes);
	cursor_skip(&bytes, is_recent ? 3 : 9); /* padding; in the old layout also file and line */
	call->name = string_at(table->names, cursor_u32(&bytes));
	call->parent_pc = cursor_u32(&bytes);
	call->start_line = is_recent ? cursor_u32(&bytes) : 0;
	return record->inline_tree != NO_OFFSET && !bytes.failed && call->name;
}

/* Go may change its module data without a new magic, and then the pointer to the inline trees would be another. */
static bool inline_trees_make_sense(const struct go_table *table)
{
	unsigned checked = 0;
	for (uint32_t i = 0; i < table->function_count && checked < CHECKED_INLINE_TREES; i++) {
		struct record record;
		struct inlined_call call;
		if (!read_record(table, record_offset(table, i), &record) || record.inline_tree == NO_OFFSET)
			continue;
		if (!read_inlined_call(table, &record, 0, &call) ||
		    call.parent_pc >= go_entry_offset(table, i + 1) - go_entry_offset(table, i))
			return false;
		checked++;
	}
	return true;
}

/* The number differs between releases, but this function has always had it. */
static uint8_t find_wrapper_id(const struct go_table *table)
{
	for (uint32_t i = 0; i < table->function_count; i++) {
		struct record record;
		if (read_record(table, record_offset(table, i), &record) &&
		    text_equal(record.name, "runtime.deferreturn"))
			return record.id;
	}
	return 0;
}

static bool is_wrapper_id(const struct go_table *table, uint8_t id)
{
	return id && (id == table->wrapper_id || !table->wrapper_id);
}

struct go_table *go_table_open(const struct go_region *regions, size_t count, uint64_t table_address, struct error *err)
{
	struct go_table table = {0};
	if (!go_layout_find(&table, regions, count, table_address, err))
		return NULL;
	if (!inline_trees_make_sense(&table)) {
		error_set(err, ERR_UNSUPPORTED, "Go's inline trees have an unknown layout");
		return NULL;
	}
	table.wrapper_id = find_wrapper_id(&table);
	return memcpy(xmalloc(sizeof table), &table, sizeof table);
}

void go_table_close(struct go_table *table)
{
	free(table);
}

static bool find_function(const struct go_table *table, uint64_t address, struct go_function *function,
			  struct record *record)
{
	uint64_t offset = address - table->text;
	uint32_t low = 0;
	uint32_t high = table->function_count;
	if (address < table->text || offset < go_entry_offset(table, low) || offset >= go_entry_offset(table, high))
		return false;
	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;
		if (go_entry_offset(table, middle) <= offset)
			low = middle;
		else
			high = middle;
	}
	/* Go's own linker lists C functions too, without lines. */
	if (!read_record(table, record_offset(table, low), record) ||
	    record->entry_offset != go_entry_offset(table, low) || !record->lines)
		return false;
	*function = (struct go_function){.entry = table->text + record->entry_offset,
					 .end = table->text + go_entry_offset(table, high),
					 .name = record->name,
					 .record = record_offset(table, low),
					 .is_wrapper = is_wrapper_id(table, record->id),
					 .is_top_frame = record->flags & FLAG_TOP_FRAME,
					 .writes_sp = record->flags & FLAG_WRITES_SP};
	return true;
}

bool go_table_function(const struct go_table *table, uint64_t address, struct go_function *function)
{
	struct record record;
	return find_function(table, address, function, &record);
}

static const struct run before_first_run = {0, -1};

static struct cursor pc_values_at(const struct go_table *table, uint32_t offset)
{
	return cursor_at(table->pc_values, offset ? offset : UINT64_MAX);
}

/* Turns `run` into the next one. At the end of the table, the cursor fails. */
static bool next_run(const struct go_table *table, struct cursor *bytes, struct run *run)
{
	uint32_t change = (uint32_t)cursor_uleb(bytes);
	bytes->failed |= !change && run->end;
	uint32_t length = (uint32_t)cursor_uleb(bytes);
	run->value = (int32_t)((uint32_t)run->value + ((change >> 1) ^ -(change & 1)));
	run->end += (uint64_t)length * table->pc_quantum;
	return !bytes->failed;
}

int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address)
{
	struct record record;
	if (address < function->entry || !read_record(table, function->record, &record))
		return -1;
	struct cursor bytes = pc_values_at(table, record.frame_sizes);
	for (struct run run = before_first_run; next_run(table, &bytes, &run);)
		if (address - function->entry < run.end)
			return MAX(run.value, -1);
	return -1;
}

/* Negative where there is none. */
static int32_t value_at(const struct go_table *table, struct pc_values *values, uint64_t pc)
{
	struct run run = values->runs.count ? *vec_last(&values->runs) : before_first_run;
	while (run.end <= pc) {
		if (!next_run(table, &values->rest, &run))
			return -1;
		vec_push(&values->runs, run);
	}
	size_t index = vec_count_up_to(&values->runs, pc);
	return index < values->runs.count ? values->runs.items[index].value : -1;
}

static void restart(const struct go_table *table, struct pc_values *values, uint32_t offset)
{
	values->rest = pc_values_at(table, offset);
	values->runs.count = 0;
}

static bool enter_function(struct go_decoder *decoder, uint64_t address)
{
	if (address >= decoder->function.entry && address < decoder->function.end)
		return true;
	struct record record;
	if (!find_function(decoder->table, address, &decoder->function, &record))
		return false;
	decoder->record = record;
	restart(decoder->table, &decoder->files, record.files);
	restart(decoder->table, &decoder->lines, record.lines);
	restart(decoder->table, &decoder->inline_indexes, record.inline_indexes);
	return true;
}

static const char *file_at(struct go_decoder *decoder, uint64_t pc)
{
	const struct go_table *table = decoder->table;
	int32_t index = value_at(table, &decoder->files, pc);
	if (index < 0)
		return NULL;
	return string_at(table->files,
			 item_or(table->units, (uint64_t)decoder->record.unit + (uint32_t)index, NO_OFFSET));
}

size_t go_decoder_frames(struct go_decoder *decoder, uint64_t address, struct source_frame *frames, size_t capacity)
{
	if (!enter_function(decoder, address))
		return 0;
	const struct go_table *table = decoder->table;
	const struct record *record = &decoder->record;
	uint64_t pc = address - decoder->function.entry;
	for (size_t count = 0; count < capacity; count++) {
		int32_t line = value_at(table, &decoder->lines, pc);
		int32_t index = value_at(table, &decoder->inline_indexes, pc);
		struct inlined_call call = {.name = record->name, .start_line = record->start_line, .id = record->id};
		if (line < 0 || (index >= 0 && !read_inlined_call(table, record, (uint32_t)index, &call)))
			return 0;
		frames[count] = (struct source_frame){.linkage_name = call.name,
						      .file = file_at(decoder, pc),
						      .line = (uint32_t)line,
						      .start_line = call.start_line,
						      .is_unmangled = true,
						      .is_go_wrapper = is_wrapper_id(table, call.id) ||
								       text_equal(call.name, "runtime.goexit")};
		if (index < 0)
			return count + 1;
		pc = call.parent_pc;
	}
	return 0;
}

struct go_decoder *go_decoder_create(const struct go_table *table)
{
	struct go_decoder *decoder = xcalloc(1, sizeof *decoder);
	decoder->table = table;
	return decoder;
}

void go_decoder_destroy(struct go_decoder *decoder)
{
	vec_free(&decoder->files.runs);
	vec_free(&decoder->lines.runs);
	vec_free(&decoder->inline_indexes.runs);
	free(decoder);
}

size_t go_table_frames(const struct go_table *table, uint64_t address, struct source_frame *frames, size_t capacity)
{
	struct go_decoder *decoder = go_decoder_create(table);
	size_t count = go_decoder_frames(decoder, address, frames, capacity);
	go_decoder_destroy(decoder);
	return count;
}
