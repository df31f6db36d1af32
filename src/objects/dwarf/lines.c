#include "objects/dwarf/lines.h"

/* Bounds the search among functions that were folded into one. */
enum { MAX_FOLDED = 256 };

struct line_header {
	unsigned offset_size;
	uint8_t instruction_size, line_range, opcode_base;
	int line_base;
	const uint8_t *operand_counts; /* from opcode 1 */
};

static const char *read_path(struct cursor *bytes, uint64_t form, unsigned offset_size,
			     const struct debug_sections *sections)
{
	if (form == DW_FORM_string)
		return cursor_string(bytes);
	struct cursor text = sections->data[form == DW_FORM_strp ? SECTION_STR : SECTION_LINE_STR];
	cursor_seek(&text, cursor_word(bytes, offset_size));
	const char *path = cursor_string(&text);
	bytes->failed |= text.failed;
	return path;
}

static struct line_file read_described_entry(struct cursor *bytes, struct cursor fields, unsigned offset_size,
					     const struct debug_sections *sections)
{
	struct line_file entry = {0};
	while (cursor_left(&fields)) {
		uint64_t content = cursor_uleb(&fields);
		uint64_t form = cursor_uleb(&fields);
		if (form == DW_FORM_string || form == DW_FORM_strp || form == DW_FORM_line_strp) {
			const char *text = read_path(bytes, form, offset_size, sections);
			if (content == DW_LNCT_path)
				entry.name = text;
		} else if (form == DW_FORM_data16 || form == DW_FORM_block) {
			cursor_skip(bytes, form == DW_FORM_block ? cursor_uleb(bytes) : 16);
		} else {
			uint64_t number = form_read_number(bytes, form, offset_size);
			if (content == DW_LNCT_directory_index)
				entry.directory = number;
		}
	}
	bytes->failed |= !entry.name;
	return entry;
}

/* DWARF 5: a description of the fields, and then the entries. */
static void read_described_list(struct cursor *bytes, line_file_vec *list, unsigned offset_size,
				const struct debug_sections *sections)
{
	unsigned field_count = cursor_u8(bytes);
	size_t start = bytes->pos;
	for (unsigned i = 0; i < 2 * field_count; i++)
		cursor_uleb(bytes);
	struct cursor fields = cursor_range(*bytes, start, bytes->pos - start);
	for (uint64_t count = cursor_uleb(bytes); count && !bytes->failed; count--)
		vec_push(list, read_described_entry(bytes, fields, offset_size, sections));
}

/* Before DWARF 5, both lists count from 1. */
static void read_old_lists(struct cursor *bytes, struct line_table *table)
{
	vec_push(&table->directories, (struct line_file){.name = ""});
	for (const char *name; *(name = cursor_string(bytes));)
		vec_push(&table->directories, (struct line_file){.name = name});
	vec_push(&table->files, (struct line_file){.name = ""});
	for (const char *name; *(name = cursor_string(bytes));) {
		vec_push(&table->files, (struct line_file){.name = name, .directory = cursor_uleb(bytes)});
		cursor_uleb(bytes); /* time */
		cursor_uleb(bytes); /* size */
	}
}

/* Narrows `program` from the rest of the section to this table's opcodes. */
static bool read_header(struct cursor *program, struct line_header *header, struct line_table *table,
			const struct debug_sections *sections)
{
	uint64_t length = cursor_u32(program);
	header->offset_size = length == UINT32_MAX ? 8 : 4;
	if (length == UINT32_MAX)
		length = cursor_u64(program);
	*program = cursor_split(program, length);
	table->version = cursor_u16(program);
	if (table->version >= 5)
		cursor_skip(program, 2); /* address and segment sizes */
	struct cursor bytes = cursor_split(program, cursor_word(program, header->offset_size));
	header->instruction_size = cursor_u8(&bytes);
	cursor_skip(&bytes, table->version >= 4 ? 2 : 1); /* operations per instruction, default_is_stmt */
	header->line_base = (cursor_u8(&bytes) ^ 0x80) - 0x80;
	header->line_range = cursor_u8(&bytes);
	header->opcode_base = cursor_u8(&bytes);
	header->operand_counts = cursor_take(&bytes, header->opcode_base - 1U);
	if (table->version >= 5) {
		read_described_list(&bytes, &table->directories, header->offset_size, sections);
		read_described_list(&bytes, &table->files, header->offset_size, sections);
	} else {
		read_old_lists(&bytes, table);
	}
	return !bytes.failed && header->line_range && table->version >= 2 && table->version <= 5;
}

/* A signed LEB128, modulo 2^32. */
static uint32_t read_line_step(struct cursor *program)
{
	size_t start = program->pos;
	uint64_t value = cursor_uleb(program);
	size_t bits = 7 * (program->pos - start);
	if (bits && bits < 64 && value >> (bits - 1))
		value |= UINT64_MAX << bits;
	return (uint32_t)value;
}

struct line_machine {
	struct line_table *table;
	const struct unit *unit;
	struct line_row row;
	size_t first_row; /* of the sequence that is being read */
	bool discarded;   /* it was placed outside the code, or runs backwards */
};

static void start_sequence(struct line_machine *machine)
{
	machine->row = (struct line_row){.file = 1, .line = 1};
	machine->first_row = machine->table->rows.count;
	machine->discarded = false;
}

static void emit_row(struct line_machine *machine)
{
	struct line_table *table = machine->table;
	bool follows = table->rows.count > machine->first_row;
	bool shares_address = follows && machine->row.address == vec_last(&table->rows)->address;
	machine->row.first_line = shares_address ? vec_last(&table->rows)->first_line : machine->row.line;
	/* Of several rows at one address, the last describes the instruction. The first stays for line_table_find. */
	if (follows && machine->row.address < vec_last(&table->rows)->address)
		machine->discarded = true;
	else if (table->rows.count > machine->first_row + 1 && shares_address)
		*vec_last(&table->rows) = machine->row;
	else
		vec_push(&table->rows, machine->row);
	machine->row.discriminator = 0;
}

static void end_sequence(struct line_machine *machine)
{
	struct line_table *table = machine->table;
	struct line_sequence sequence = {.first_row = machine->first_row,
					 .row_count = table->rows.count - machine->first_row};
	if (sequence.row_count)
		sequence.range =
			(struct address_range){table->rows.items[sequence.first_row].address, machine->row.address};
	if (!machine->discarded && unit_is_code(machine->unit, sequence.range))
		vec_push(&table->sequences, sequence);
	else
		table->rows.count = machine->first_row;
	start_sequence(machine);
}

static void run_extended(struct line_machine *machine, struct cursor *program)
{
	struct cursor operands = cursor_split(program, cursor_uleb(program));
	switch (cursor_u8(&operands)) {
	case DW_LNE_end_sequence:
		end_sequence(machine);
		break;
	case DW_LNE_set_address:
		machine->row.address = cursor_word(&operands, cursor_left(&operands) == 8 ? 8 : 4);
		if (machine->table->rows.count == machine->first_row)
			machine->discarded = !unit_is_code(
				machine->unit, (struct address_range){machine->row.address, machine->row.address + 1});
		break;
	case DW_LNE_set_discriminator:
		machine->row.discriminator = (uint32_t)cursor_uleb(&operands);
		break;
	default:
		break;
	}
}

static void run_standard(struct line_machine *machine, const struct line_header *header, uint8_t opcode,
			 struct cursor *program)
{
	struct line_row *row = &machine->row;
	switch (opcode) {
	case DW_LNS_copy:
		emit_row(machine);
		break;
	case DW_LNS_advance_pc:
		row->address += cursor_uleb(program) * header->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += read_line_step(program);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)cursor_uleb(program);
		break;
	case DW_LNS_set_column:
		row->column = (uint32_t)cursor_uleb(program);
		break;
	case DW_LNS_const_add_pc:
		row->address +=
			(uint64_t)((255U - header->opcode_base) / header->line_range) * header->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_u16(program);
		break;
	default:
		for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
			cursor_uleb(program);
	}
}

static int compare_sequences(const void *a, const void *b)
{
	const struct line_sequence *left = a, *right = b;
	return left->range.start != right->range.start ? COMPARE(left->range.start, right->range.start)
						       : COMPARE(left->first_row, right->first_row);
}

bool line_table_read(struct line_table *table, const struct debug_sections *sections, const struct unit *unit)
{
	table->rows.count = table->sequences.count = table->files.count = table->directories.count = 0;
	table->unit_directory = unit->directory;
	if (!unit->has_lines)
		return true;
	struct cursor program = cursor_at(sections->data[SECTION_LINE], unit->line_offset);
	struct line_header header;
	if (!read_header(&program, &header, table, sections)) {
		table->files.count = 0;
		return false;
	}
	struct line_machine machine = {.table = table, .unit = unit};
	start_sequence(&machine);
	while (cursor_left(&program)) {
		uint8_t opcode = cursor_u8(&program);
		if (opcode >= header.opcode_base) {
			unsigned step = (unsigned)(opcode - header.opcode_base);
			machine.row.address += (uint64_t)(step / header.line_range) * header.instruction_size;
			machine.row.line += (uint32_t)(header.line_base + (int)(step % header.line_range));
			emit_row(&machine);
		} else if (opcode) {
			run_standard(&machine, &header, opcode, &program);
		} else {
			run_extended(&machine, &program);
		}
	}
	vec_sort(&table->sequences, compare_sequences);
	return !program.failed;
}

void line_table_deinit(struct line_table *table)
{
	vec_free(&table->rows);
	vec_free(&table->sequences);
	vec_free(&table->files);
	vec_free(&table->directories);
}

static uint32_t distance_from(const struct line_table *table, const struct line_sequence *sequence, uint32_t start_line)
{
	return table->rows.items[sequence->first_row].line - start_line; /* wraps, so earlier lines are the farthest */
}

static const struct line_sequence *find_sequence(const struct line_table *table, uint64_t address, uint32_t start_line)
{
	const struct line_sequence *best = NULL;
	size_t before = vec_count_up_to(&table->sequences, address);
	for (size_t back = 1; back <= MIN(before, MAX_FOLDED); back++) {
		const struct line_sequence *sequence = &table->sequences.items[before - back];
		if (address >= sequence->range.end)
			break;
		if (!best || distance_from(table, sequence, start_line) <= distance_from(table, best, start_line))
			best = sequence;
	}
	return best;
}

static const struct line_row *find_row(const struct line_table *table, const struct line_sequence *sequence,
				       uint64_t address)
{
	const struct line_row *rows = &table->rows.items[sequence->first_row];
	return &rows[count_up_to(rows, sequence->row_count, sizeof *rows, address) - 1];
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address, uint32_t start_line)
{
	const struct line_sequence *sequence = find_sequence(table, address, start_line);
	return sequence ? find_row(table, sequence, address) : NULL;
}

uint32_t line_table_first_line(const struct line_table *table, uint64_t address)
{
	const struct line_row *row = line_table_find(table, address, 0);
	return row && row->address == address ? row->first_line : 0;
}

bool line_table_fits(const struct line_table *table, struct address_range range)
{
	const struct line_sequence *sequence = find_sequence(table, range.start, 0);
	return sequence && range.end <= sequence->range.end &&
	       find_row(table, sequence, range.start)->address == range.start;
}

static bool is_absolute(const char *path)
{
	return path[0] == '/' || path[0] == '\\' || (path[0] && path[1] == ':' && (path[2] == '/' || path[2] == '\\'));
}

static void extend_path(text_buffer *path, const char *part)
{
	if (!part || !*part || text_equal(part, "."))
		return;
	if (is_absolute(part))
		path->count = 0;
	if (path->count && *vec_last(path) != '/')
		text_append_bytes(path, "/", 1);
	text_append_bytes(path, part, strlen(part));
}

const char *line_table_path(struct line_table *table, uint32_t file, struct arena *strings)
{
	if (file >= table->files.count)
		return NULL;
	struct line_file *entry = &table->files.items[file];
	if (entry->path || !*entry->name)
		return entry->path;
	text_buffer path = {0};
	/* In DWARF 5, directory 0 repeats the unit's. */
	if (table->version < 5 || entry->directory != 0)
		extend_path(&path, table->unit_directory);
	if (entry->directory < table->directories.count)
		extend_path(&path, table->directories.items[entry->directory].name);
	extend_path(&path, entry->name);
	entry->path = path.count ? arena_strndup(strings, path.items, path.count) : NULL;
	vec_free(&path);
	return entry->path;
}
