#include "objects/pe/pe_symbols.h"

#include <elf.h>

#include "objects/pe/pe_extents.h"

enum { SYMBOL_SIZE = 18, SHORT_NAME_SIZE = 8, TYPE_FUNCTION = 0x20, CLASS_EXTERNAL = 2 };
/* Many names may share their bytes, so longer ones would let a small file cost much time and memory. */
enum { MAX_NAME_SIZE = 8192 };

/* The '@' before the size of the arguments, or NULL. */
static const char *argument_size_mark(const char *name)
{
	const char *mark = strrchr(name, '@');
	return mark && mark != name && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")] ? mark : NULL;
}

const char *pe_undecorate(const char *name, struct arena *arena)
{
	if (*name == '?')
		return name;
	const char *mark = argument_size_mark(name);
	if (!mark)
		return name + (name[0] == '_' && name[1]);
	bool is_vectorcall = mark[-1] == '@';
	const char *start = name + (!is_vectorcall && (*name == '_' || *name == '@'));
	const char *end = mark - is_vectorcall;
	return start < end ? arena_strndup(arena, start, (size_t)(end - start)) : name;
}

static const char *name_at(struct cursor text)
{
	text = cursor_split(&text, MIN(cursor_left(&text), (size_t)MAX_NAME_SIZE));
	return cursor_string(&text);
}

/* Until it is bounded, a symbol reaches to the end of its section. */
static void add_if_code(struct symbol_table *table, const struct pe_file *file, uint32_t rva, const char *name,
			enum symbol_binding binding)
{
	const struct pe_section *section = pe_file_section_at(file, rva);
	if (*name && section && (section->flags & PE_SECTION_EXECUTE))
		vec_push(&table->symbols, (struct symbol){.address = rva,
							  .end = section->rva + section->data.size,
							  .name = name,
							  .binding = binding});
}

static void read_export_names(const struct pe_file *file, struct symbol_table *table)
{
	struct cursor header = cursor_at(pe_file_bytes_at(file, file->exports.rva), 20);
	uint32_t function_count = cursor_u32(&header);
	uint32_t name_count = cursor_u32(&header);
	struct cursor functions = pe_file_bytes_at(file, cursor_u32(&header));
	struct cursor names = pe_file_bytes_at(file, cursor_u32(&header));
	struct cursor indexes = pe_file_bytes_at(file, cursor_u32(&header));
	for (uint32_t i = 0; file->exports.size && i < name_count && !names.failed && !indexes.failed; i++) {
		const char *name = name_at(pe_file_bytes_at(file, cursor_u32(&names)));
		uint16_t index = cursor_u16(&indexes);
		struct cursor function = cursor_at(functions, (uint64_t)index * 4);
		uint32_t rva = cursor_u32(&function);
		bool is_forwarder = rva - file->exports.rva < file->exports.size;
		if (!indexes.failed && index < function_count && rva && !is_forwarder)
			add_if_code(table, file, rva, name, SYMBOL_GLOBAL);
	}
}

static void read_coff_names(const struct pe_file *file, struct symbol_table *table)
{
	struct cursor records = file->symbols;
	while (cursor_left(&records)) {
		struct cursor record = cursor_split(&records, SYMBOL_SIZE);
		bool is_short = cursor_u32(&record) != 0;
		uint32_t name_offset = cursor_u32(&record);
		uint32_t offset = cursor_u32(&record);
		size_t section = cursor_u16(&record);
		bool is_function = cursor_u16(&record) == TYPE_FUNCTION;
		bool is_external = cursor_u8(&record) == CLASS_EXTERNAL;
		cursor_skip(&records, (uint64_t)cursor_u8(&record) * SYMBOL_SIZE);
		if (!section || section > file->sections.count || (!is_function && !is_external) ||
		    offset >= file->sections.items[section - 1].virtual_size)
			continue;
		const char *stored = (const char *)record.data;
		const char *name = is_short ? arena_strndup(&table->names, stored, strnlen(stored, SHORT_NAME_SIZE))
					    : name_at(cursor_at(file->strings, name_offset));
		enum symbol_binding external = is_function ? SYMBOL_GLOBAL : SYMBOL_WEAK;
		add_if_code(table, file, file->sections.items[section - 1].rva + offset, name,
			    is_external ? external : SYMBOL_LOCAL);
	}
}

/* `limit` is the next symbol or the end of the section. In a sparse table, unnamed functions may lie before it. */
static uint64_t function_end(const struct pe_file *file, const pe_extent_vec *extents, uint64_t rva, uint64_t limit,
			     bool is_sparse)
{
	size_t before = vec_count_up_to(extents, rva);
	if (before && rva < extents->items[before - 1].end)
		return MIN(limit, extents->items[before - 1].end);
	if (before < extents->count)
		limit = MIN(limit, extents->items[before].begin);
	return is_sparse ? pe_reachable_end(file, (uint32_t)rva, limit) : limit;
}

static void add_later_parts(struct symbol_table *table, const pe_extent_vec *extents)
{
	VEC(struct symbol) parts = {0};
	vec_each (extent, extents) {
		if (extent->function == extent->begin || symbol_table_find(table, extent->begin))
			continue;
		const struct symbol *owner = symbol_table_find(table, extent->function);
		if (owner && owner->address == extent->function)
			vec_push(&parts,
				 (struct symbol){.address = extent->begin, .end = extent->end, .name = owner->name});
	}
	vec_append(&table->symbols, parts.items, parts.count);
	vec_free(&parts);
	symbol_table_finish(table);
}

static void bound_symbols(const struct pe_file *file, struct symbol_table *table, bool is_sparse)
{
	if (!table->symbols.count)
		return;
	pe_extent_vec extents = pe_read_extents(file);
	vec_sort_by_key(&table->symbols);
	uint64_t next = UINT64_MAX;
	uint64_t end = 0;
	for (size_t i = table->symbols.count; i-- > 0;) {
		struct symbol *symbol = &table->symbols.items[i];
		if (symbol->address != next)
			end = function_end(file, &extents, symbol->address, MIN(symbol->end, next), is_sparse);
		symbol->end = end;
		next = symbol->address;
	}
	symbol_table_finish(table);
	add_later_parts(table, &extents);
	vec_free(&extents);
}

void pe_read_exports(const struct pe_file *file, struct symbol_table *table)
{
	read_export_names(file, table);
	/* Linkers have already taken the underscore off the other names. */
	vec_each (symbol, &table->symbols)
		if (file->machine == EM_386 && argument_size_mark(symbol->name))
			symbol->name = pe_undecorate(symbol->name, &table->names);
	bound_symbols(file, table, true);
}

/* `budget` bounds the entries that are read, since libraries may share one long list. */
static void read_library_imports(const struct pe_file *file, struct cursor names, uint64_t place, size_t *budget,
				 struct symbol_table *table)
{
	enum { HINT_SIZE = 2, ORDINAL_BIT = 31 };
	for (uint32_t entry; *budget && (entry = cursor_u32(&names)); place += sizeof entry, --*budget) {
		const char *name = entry >> ORDINAL_BIT ? "" : name_at(pe_file_bytes_at(file, entry + HINT_SIZE));
		if (argument_size_mark(name))
			name = pe_undecorate(name, &table->names);
		if (*name)
			vec_push(&table->symbols, (struct symbol){.address = place, .end = place + 1, .name = name});
	}
}

void pe_read_x86_imports(const struct pe_file *file, struct symbol_table *table)
{
	enum { DESCRIPTOR_SIZE = 20, POINTERS_FIELD = 16, MAX_IMPORTS = 1 << 15 };
	struct cursor descriptors = pe_file_bytes_at(file, file->imports.rva);
	size_t budget = MAX_IMPORTS;
	while (file->imports.size && cursor_left(&descriptors) >= DESCRIPTOR_SIZE) {
		struct cursor descriptor = cursor_split(&descriptors, DESCRIPTOR_SIZE);
		struct cursor last_field = cursor_at(descriptor, POINTERS_FIELD);
		uint32_t names = cursor_u32(&descriptor), pointers = cursor_u32(&last_field);
		if (!pointers)
			break;
		read_library_imports(file, pe_file_bytes_at(file, names ? names : pointers), pointers, &budget, table);
	}
	symbol_table_finish(table);
}

bool pe_read_coff_symbols(const struct pe_file *file, struct symbol_table *table)
{
	read_coff_names(file, table);
	bool has_locals = false;
	vec_each (symbol, &table->symbols) {
		has_locals |= symbol->binding == SYMBOL_LOCAL;
		if (file->machine == EM_386)
			symbol->name = pe_undecorate(symbol->name, &table->names);
	}
	bound_symbols(file, table, !has_locals);
	return has_locals;
}

void pe_each_symbol(const struct pe_file *file, void (*visit)(void *context, uint32_t rva, const char *name),
		    void *context)
{
	struct symbol_table table = {0};
	read_coff_names(file, &table);
	if (!table.symbols.count)
		read_export_names(file, &table);
	vec_each (symbol, &table.symbols)
		visit(context, (uint32_t)symbol->address, symbol->name);
	symbol_table_deinit(&table);
}
