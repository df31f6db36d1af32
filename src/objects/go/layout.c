/*
 * The tables open with a header that locates their parts, but not the code. That is told by the runtime's moduledata,
 * a private struct to which releases add fields. So its fields are recognized by their values, not by their places.
 */
#include "objects/go/layout.h"

#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

/* A program may embed other Go programs, and each header costs a search for its module. */
enum { MAX_HEADERS = 64 };

struct program {
	const struct object_segment *segments;
	size_t count;
};

/* To the end of the segment; failed if there is none. */
static struct cursor bytes_from(struct program program, uint64_t address)
{
	for (size_t i = 0; i < program.count; i++) {
		const struct object_segment *segment = &program.segments[i];
		uint64_t offset = address - segment->address;
		if (address >= segment->address && offset < segment->bytes.size)
			return cursor_range(segment->bytes, offset, segment->bytes.size - offset);
	}
	return cursor_at(cursor_over(NULL, 0), 1);
}

static bool is_known_magic(uint32_t magic)
{
	return magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20;
}

static bool read_header(struct go_table *table, struct cursor bytes, uint64_t *names_offset)
{
	table->has_start_lines = cursor_u32(&bytes) == MAGIC_GO_1_20;
	uint16_t padding = cursor_u16(&bytes);
	uint8_t quantum = table->pc_quantum = cursor_u8(&bytes);
	uint8_t word = table->pointer_size = cursor_u8(&bytes);
	if (padding || (quantum != 1 && quantum != 2 && quantum != 4) || (word != 4 && word != 8))
		return false;
	uint64_t count = cursor_word(&bytes, word);
	cursor_skip(&bytes, (uint64_t)word * 2); /* the file count, and a text address that Go 1.26 leaves 0 */
	struct cursor *parts[] = {&table->names, &table->units, &table->files, &table->pc_values, &table->functions};
	uint64_t start = *names_offset = cursor_word(&bytes, word);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		uint64_t end = i + 1 < ARRAY_SIZE(parts) ? cursor_word(&bytes, word) : bytes.size;
		*parts[i] = cursor_range(bytes, start, end - start);
		if (parts[i]->failed)
			return false;
		start = end;
	}
	table->function_count = (uint32_t)count;
	return count && count < UINT32_MAX && count < table->functions.size / 8;
}

static bool entries_rise(const struct go_table *table)
{
	for (uint32_t i = 0; i < table->function_count; i++)
		if (go_entry_offset(table, i) > go_entry_offset(table, i + 1))
			return false;
	return true;
}

/*
 * minpc, maxpc and text are three words in a row, and the first two are as far from the third as the first function's
 * start and the last one's end. They are not if a linker has moved parts of the code apart, which offsets from `text`
 * cannot tell.
 */
static bool find_text(struct go_table *table, struct cursor module)
{
	unsigned word = table->pointer_size;
	uint32_t start = go_entry_offset(table, 0), end = go_entry_offset(table, table->function_count);
	uint64_t min_pc = cursor_word(&module, word), max_pc = cursor_word(&module, word);
	bool found = false;
	while (cursor_left(&module) >= word) {
		uint64_t text = cursor_word(&module, word);
		if (text <= min_pc && min_pc < max_pc && min_pc - text == start && max_pc - text == end) {
			if (found && text != table->text)
				return false;
			table->text = text;
			found = true;
		}
		min_pc = max_pc;
		max_pc = text;
	}
	return found;
}

static void list_pointers(struct program program, struct cursor module, unsigned word, struct go_pointers *pointers)
{
	pointers->count = 0;
	while (cursor_left(&module) >= word) {
		struct cursor target = bytes_from(program, cursor_word(&module, word));
		bool is_new = !target.failed;
		for (size_t i = 0; i < pointers->count; i++)
			is_new &= pointers->targets[i].data != target.data;
		if (is_new)
			pointers->targets[pointers->count++] = target;
	}
}

static bool read_module(struct go_table *table, struct go_pointers *pointers, struct program program,
			struct cursor rest)
{
	struct cursor module =
		cursor_split(&rest, MIN(cursor_left(&rest), (size_t)GO_MODULE_WORDS * table->pointer_size));
	if (!find_text(table, module))
		return false;
	list_pointers(program, module, table->pointer_size, pointers);
	return true;
}

/* moduledata has no symbol in a stripped file, but it opens with pointers to the header and to the names. */
static bool find_module(struct go_table *table, struct go_pointers *pointers, struct program program, uint64_t header,
			uint64_t names)
{
	unsigned word = table->pointer_size;
	for (size_t i = 0; i < program.count; i++) {
		const struct object_segment *segment = &program.segments[i];
		struct cursor words = cursor_at(segment->bytes, -segment->address % word);
		while (segment->is_writable && cursor_left(&words)) {
			if (cursor_word(&words, word) != header)
				continue;
			struct cursor next = words;
			if (cursor_word(&next, word) == names &&
			    read_module(table, pointers, program, cursor_at(words, words.pos - word)))
				return true;
		}
	}
	return false;
}

static bool read_at(struct go_table *table, struct go_pointers *pointers, struct program program, uint64_t address,
		    struct error *err)
{
	struct cursor bytes = bytes_from(program, address);
	struct cursor start = bytes;
	uint32_t magic = cursor_u32(&start);
	if (!start.failed && !is_known_magic(magic))
		return error_set(err, ERR_UNSUPPORTED, "Go's tables have an unknown layout (magic 0x%08x)", magic);
	uint64_t names_offset;
	if (!read_header(table, bytes, &names_offset) || !entries_rise(table))
		return error_set(err, ERR_CORRUPT, "Go's tables are damaged");
	if (!find_module(table, pointers, program, address, address + names_offset))
		return error_set(err, ERR_UNSUPPORTED, "Go's module data has an unknown layout");
	return true;
}

bool go_layout_find(struct go_table *table, struct go_pointers *pointers, const struct object_segment *segments,
		    size_t count, uint64_t table_address, struct error *err)
{
	struct program program = {segments, count};
	if (table_address)
		return read_at(table, pointers, program, table_address, err);
	error_set(err, ERR_NOT_FOUND, "no Go tables of a known layout were found");
	unsigned headers = 0;
	for (size_t i = 0; i < count; i++) {
		struct cursor words = cursor_at(segments[i].bytes, -segments[i].address % 4);
		while (cursor_left(&words) && headers < MAX_HEADERS) {
			uint64_t address = segments[i].address + words.pos;
			uint64_t names_offset;
			if (!is_known_magic(cursor_u32(&words)) ||
			    !read_header(table, cursor_range(words, words.pos - 4, cursor_left(&words) + 4),
					 &names_offset))
				continue;
			if (read_at(table, pointers, program, address, err))
				return true;
			headers++;
		}
	}
	return false;
}
