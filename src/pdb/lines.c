/* A module's C13 subsections: lines, files, where inlinees start, and ids shared with other modules. */
#include "pdb/module.h"

enum { LINES = 0xf2, CHECKSUMS = 0xf4, INLINEES = 0xf6, IMPORTS = 0xf7, EXPORTS = 0xf8 };
enum { LINE_MASK = 0xffffff, ALWAYS_STEP_INTO = 0xfeefee, NEVER_STEP_INTO = 0xf00f00, BLOCK_HEADER_SIZE = 12 };

static void add_line_table(const struct pdb *pdb, struct pdb_module *module, struct cursor *data)
{
	uint32_t offset = cursor_u32(data), rva;
	uint16_t section = cursor_u16(data);
	cursor_skip(data, 2);
	uint32_t size = cursor_u32(data);
	if (pdb_rva_of(pdb, section, offset, &rva))
		vec_push(&module->line_tables,
			 (struct pdb_line_table){.span = {rva, size, (uint32_t)module->line_tables.count},
						 .unread_blocks = *data});
}

static void add_inlinees(struct pdb_module *module, struct cursor *data)
{
	bool lists_more_files = cursor_u32(data) == 1;
	while (cursor_left(data)) {
		uint32_t id = cursor_u32(data);
		struct pdb_source_position start = {.file = cursor_u32(data)};
		start.line = cursor_u32(data);
		if (lists_more_files)
			cursor_skip(data, (uint64_t)cursor_u32(data) * 4);
		if (data->failed)
			return;
		uint32_t index = pair_map_get(&module->inlinee_start_of, 0, id);
		if (index >= module->inlinee_starts.count) {
			pair_map_put(&module->inlinee_start_of, 0, id, module->inlinee_starts.count);
			vec_push(&module->inlinee_starts, start);
			continue;
		}
		/* Rust can give several functions one id, and nothing tells which of them a site means. */
		struct pdb_source_position *known = &module->inlinee_starts.items[index];
		if (known->file != start.file || known->line != start.line)
			*known = (struct pdb_source_position){NO_ID, 0};
	}
}

void pdb_read_subsections(const struct pdb *pdb, struct pdb_module *module, struct cursor subsections)
{
	while (cursor_left(&subsections)) {
		uint32_t kind = cursor_u32(&subsections);
		struct cursor data = cursor_split(&subsections, cursor_u32(&subsections));
		cv_skip_padding(&subsections);
		if (kind == LINES)
			add_line_table(pdb, module, &data);
		else if (kind == INLINEES)
			add_inlinees(module, &data);
		else if (kind == CHECKSUMS)
			module->checksums = data;
		else if (kind == IMPORTS)
			module->imports = data;
		else if (kind == EXPORTS)
			module->exports = data;
		module->is_damaged |= data.failed;
	}
	module->is_damaged |= subsections.failed;
	spans_sort(&module->line_tables);
}

uint32_t pdb_source_line(uint32_t line)
{
	return line > LINE_MASK || line == ALWAYS_STEP_INTO || line == NEVER_STEP_INTO ? 0 : line;
}

static bool read_blocks(struct pdb_line_table *table)
{
	struct cursor blocks = table->unread_blocks;
	table->unread_blocks = cursor_over(NULL, 0);
	bool is_sorted = true;
	while (cursor_left(&blocks)) {
		uint32_t file = cursor_u32(&blocks), count = cursor_u32(&blocks);
		struct cursor block = cursor_split(&blocks, (uint64_t)cursor_u32(&blocks) - BLOCK_HEADER_SIZE);
		struct cursor entries = cursor_split_array(&block, count, 8);
		if (entries.failed) {
			/* If a block is damaged, the lines before it would wrongly cover its code. */
			table->lines.count = 0;
			return false;
		}
		vec_reserve(&table->lines, table->lines.count + count);
		while (cursor_left(&entries)) {
			uint64_t key = (uint64_t)cursor_u32(&entries) << 32 | table->lines.count;
			uint32_t line = pdb_source_line(cursor_u32(&entries) & LINE_MASK);
			is_sorted &= !table->lines.count || vec_last(&table->lines)->key < key;
			vec_push(&table->lines, (struct pdb_line){key, {file, line}});
		}
	}
	if (!is_sorted)
		vec_sort_by_key(&table->lines);
	return true;
}

static const struct pdb_line_table *table_at(struct pdb_module *module, uint32_t rva)
{
	struct pdb_line_table *table = spans_find(&module->line_tables, rva);
	if (table && cursor_left(&table->unread_blocks) && !read_blocks(table))
		module->is_damaged = true;
	return table;
}

struct pdb_source_position pdb_position_at(struct pdb_module *module, uint32_t rva)
{
	const struct pdb_line_table *table = table_at(module, rva);
	size_t count = table ? vec_count_up_to(&table->lines, (rva - table->span.start) << 32 | UINT32_MAX) : 0;
	return count ? table->lines.items[count - 1].place : (struct pdb_source_position){NO_ID, 0};
}

uint32_t pdb_start_line_at(struct pdb_module *module, uint32_t rva)
{
	const struct pdb_line_table *table = table_at(module, rva);
	if (!table)
		return 0;
	uint64_t offset = rva - table->span.start;
	for (size_t i = offset ? vec_count_up_to(&table->lines, (offset << 32) - 1) : 0;
	     i < table->lines.count && table->lines.items[i].key >> 32 == offset; i++)
		if (table->lines.items[i].place.line)
			return table->lines.items[i].place.line;
	return 0;
}

const char *pdb_file_name(const struct pdb *pdb, struct pdb_module *module, uint32_t file)
{
	if (file == NO_ID)
		return NULL;
	struct cursor entry = cursor_at(module->checksums, file);
	uint32_t offset = cursor_u32(&entry);
	module->is_damaged |= entry.failed || offset >= pdb->names.bytes.size;
	return entry.failed ? NULL : pdb_name_at(pdb, offset);
}

bool pdb_find_import(const struct pdb_module *module, uint32_t id, uint32_t *module_name, uint32_t *local_id)
{
	struct cursor groups = module->imports, ids = {0};
	for (uint32_t group = 0; group <= (id >> 20 & 0x7ff); group++) {
		*module_name = cursor_u32(&groups);
		ids = cursor_split_array(&groups, cursor_u32(&groups), 4);
	}
	cursor_skip(&ids, (uint64_t)(id & 0xfffff) * 4);
	*local_id = cursor_u32(&ids);
	return !ids.failed;
}

uint32_t pdb_find_export(const struct pdb_module *module, uint32_t local_id)
{
	for (struct cursor pairs = module->exports; cursor_left(&pairs) >= 8;) {
		uint32_t local = cursor_u32(&pairs), global = cursor_u32(&pairs);
		if (local == local_id)
			return global;
	}
	return NO_ID;
}
