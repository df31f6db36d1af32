#include "objects/go/table.h"

#include "base/text.h"
#include "objects/go/inline_trees.h"
#include "objects/go/records.h"

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };

struct go_decoder {
	const struct go_table *table;
	struct go_function function;
	struct go_record record;
	struct go_pc_values files, lines, inline_indexes;
};

/* The number differs between releases, but this function has always had it. */
static uint8_t find_wrapper_id(const struct go_table *table)
{
	for (uint32_t i = 0; i < table->function_count; i++) {
		struct go_record record;
		if (go_read_record(table, go_record_offset(table, i), &record) &&
		    text_equal(record.name, "runtime.deferreturn"))
			return record.id;
	}
	return 0;
}

static bool is_wrapper_id(const struct go_table *table, uint8_t id)
{
	return id && (id == table->wrapper_id || !table->wrapper_id);
}

struct go_table *go_table_open(const struct object_segment *segments, size_t count, uint64_t table_address,
			       struct error *err)
{
	struct go_table table = {0};
	struct go_pointers pointers;
	if (!go_layout_find(&table, &pointers, segments, count, table_address, err) ||
	    !go_inline_trees_find(&table, &pointers, err))
		return NULL;
	table.wrapper_id = find_wrapper_id(&table);
	return memcpy(xmalloc(sizeof table), &table, sizeof table);
}

void go_table_close(struct go_table *table)
{
	free(table);
}

uint32_t go_table_function_count(const struct go_table *table)
{
	return table->function_count;
}

uint64_t go_table_entry(const struct go_table *table, uint32_t index)
{
	return table->text + go_entry_offset(table, index);
}

static bool find_function(const struct go_table *table, uint64_t address, struct go_function *function,
			  struct go_record *record)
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
	if (!go_read_record(table, go_record_offset(table, low), record) ||
	    record->entry_offset != go_entry_offset(table, low) || !record->lines)
		return false;
	*function = (struct go_function){.entry = table->text + record->entry_offset,
					 .end = table->text + go_entry_offset(table, high),
					 .name = record->name,
					 .record = go_record_offset(table, low),
					 .is_wrapper = is_wrapper_id(table, record->id),
					 .is_top_frame = record->flags & FLAG_TOP_FRAME,
					 .writes_sp = record->flags & FLAG_WRITES_SP};
	return true;
}

bool go_table_function(const struct go_table *table, uint64_t address, struct go_function *function)
{
	struct go_record record;
	return find_function(table, address, function, &record);
}

int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address)
{
	struct go_record record;
	if (address < function->entry || !go_read_record(table, function->record, &record))
		return -1;
	return go_value_once(table, record.frame_sizes, address - function->entry);
}

bool go_table_is_padding(const struct go_table *table, uint64_t address)
{
	enum { LARGEST_ALIGNMENT = 64 };
	struct go_function function;
	struct go_record record;
	if (!find_function(table, address, &function, &record) || function.end - address >= LARGEST_ALIGNMENT)
		return false;
	uint64_t size = function.end - function.entry;
	return go_value_once(table, record.lines, address - function.entry) < 0 &&
	       go_value_once(table, record.lines, size - MIN(size, LARGEST_ALIGNMENT)) >= 0;
}

const char *go_table_own_file(const struct go_table *table, const struct go_function *function, uint64_t address)
{
	struct go_record record;
	uint64_t pc = address - function->entry;
	if (!go_read_record(table, function->record, &record) || go_value_once(table, record.inline_indexes, pc) >= 0)
		return NULL;
	int32_t index = go_value_once(table, record.files, pc);
	return index < 0 ? NULL : go_file_name(table, &record, (uint32_t)index);
}

static bool enter_function(struct go_decoder *decoder, uint64_t address)
{
	if (address >= decoder->function.entry && address < decoder->function.end)
		return true;
	struct go_record record;
	if (!find_function(decoder->table, address, &decoder->function, &record))
		return false;
	decoder->record = record;
	go_values_restart(decoder->table, &decoder->files, record.files);
	go_values_restart(decoder->table, &decoder->lines, record.lines);
	go_values_restart(decoder->table, &decoder->inline_indexes, record.inline_indexes);
	return true;
}

static const char *file_at(struct go_decoder *decoder, uint64_t pc)
{
	int32_t index = go_value_at(decoder->table, &decoder->files, pc);
	return index < 0 ? NULL : go_file_name(decoder->table, &decoder->record, (uint32_t)index);
}

size_t go_decoder_frames(struct go_decoder *decoder, uint64_t address, struct source_frame *frames, size_t capacity)
{
	if (!enter_function(decoder, address))
		return 0;
	const struct go_table *table = decoder->table;
	const struct go_record *record = &decoder->record;
	uint64_t pc = address - decoder->function.entry;
	for (size_t count = 0; count < capacity; count++) {
		int32_t line = go_value_at(table, &decoder->lines, pc);
		int32_t index = go_value_at(table, &decoder->inline_indexes, pc);
		struct go_inlined_call call = {
			.name = record->name, .start_line = record->start_line, .id = record->id};
		if (line < 0 ||
		    (index >= 0 && !go_read_inlined_call(table, table->function_data, record, (uint32_t)index, &call)))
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
