#include "objects/elf/elf_functions.h"

#include <elf.h>

#include "base/intern.h"
#include "base/text.h"
#include "objects/code/callees.h"
#include "objects/code/split_parts.h"
#include "objects/elf/elf_symbols.h"
#include "objects/elf/plt.h"

struct cursor elf_frame_index(const struct elf_file *file, uint64_t *base)
{
	/* Version 1, and the encodings that every linker uses: a 4-byte pointer and count, then pairs relative to
	 * itself. */
	const struct elf_section *section = elf_file_section(file, ".eh_frame_hdr");
	*base = section ? section->address : 0;
	if (!section || !cursor_starts_with(section->data, "\x01\x1b\x03\x3b", 4))
		return cursor_over(NULL, 0);
	struct cursor c = cursor_at(section->data, 8);
	return cursor_split_array(&c, cursor_u32(&c), 8);
}

static bool read_symbols(const struct elf_file *file, uint32_t type, struct symbol_table *table)
{
	const struct elf_section *section = file ? elf_file_section_of_type(file, type) : NULL;
	if (section)
		elf_symbols_read(file, section, table);
	return table->symbols.count;
}

static void add_symbols(struct function_map *map, const struct symbol_table *table)
{
	vec_each (symbol, &table->symbols) {
		if (symbol != table->symbols.items && symbol[-1].address == symbol->address)
			continue;
		bool has_alias = symbol != vec_last(&table->symbols) && symbol[1].address == symbol->address;
		const struct symbol *best = has_alias ? symbol_table_find(table, symbol->address) : symbol;
		if (best && best->address == symbol->address && best->end > best->address)
			vec_push(&map->parts,
				 (struct function_part){best->address, best->end - best->address, best->name,
							best->source_file, .is_local = best->binding == SYMBOL_LOCAL});
	}
}

static void add_stubs(struct function_map *map, const struct elf_file *binary, const struct symbol_table *functions)
{
	struct symbol_table stubs = {0};
	plt_read(binary, functions, &stubs);
	vec_each (stub, &stubs.symbols)
		vec_push(&map->parts, (struct function_part){stub->address, stub->end - stub->address,
							     arena_strdup(&map->names, stub->name), .is_stub = true,
							     .never_returns = callee_name_never_returns(stub->name)});
	symbol_table_deinit(&stubs);
}

/* A record holds its length and its CIE's place, then the code's start relative to that field, and the code's size. */
static uint64_t size_in_record(const struct object *object, uint64_t record, uint64_t function)
{
	struct cursor c = cursor_at(object_bytes_at(object, record), 8);
	uint64_t start = record + 8 + (uint64_t)(int32_t)cursor_u32(&c);
	return start == function ? cursor_u32(&c) : 0;
}

static void add_unnamed(struct function_map *map, const struct object *object, const struct elf_file *binary)
{
	uint64_t base;
	VEC(struct function_part) unnamed = {0};
	for (struct cursor index = elf_frame_index(binary, &base); cursor_left(&index);) {
		uint64_t function = base + (uint64_t)(int32_t)cursor_u32(&index);
		uint64_t record = base + (uint64_t)(int32_t)cursor_u32(&index);
		if (function_map_find(map, function) == NO_ID)
			vec_push(&unnamed, (struct function_part){function, size_in_record(object, record, function),
								  .is_local = true});
	}
	vec_append(&map->parts, unnamed.items, unnamed.count);
	if (unnamed.count)
		function_map_sort(map);
	vec_free(&unnamed);
}

/* A library calls its own exported functions through slots too. */
static struct code_pointer slot_of(const struct elf_file *file, const struct elf_section *symbols, uint64_t index)
{
	struct cursor symbol = cursor_at(symbols->data, index * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_info));
	bool is_function = ELF64_ST_TYPE(cursor_u8(&symbol)) == STT_FUNC;
	cursor_skip(&symbol, 1);
	bool is_defined = cursor_u16(&symbol) != SHN_UNDEF;
	return (struct code_pointer){.target = is_defined && is_function ? cursor_u64(&symbol) : 0,
				     .is_fixed = true,
				     .never_returns = !is_defined &&
						      callee_name_never_returns(elf_symbol_name(file, symbols, index))};
}

static void add_pointers(struct function_map *map, const struct elf_file *file, const char *section_name)
{
	const struct elf_section *section = elf_file_section(file, section_name), *got = elf_file_section(file, ".got");
	if (!section || !file->is_64_bit || !map->parts.count || section->link >= file->sections.count)
		return;
	bool is_arm64 = file->machine == EM_AARCH64;
	uint64_t low = map->parts.items[0].address, high = vec_last(&map->parts)->address + vec_last(&map->parts)->size;
	for (struct cursor entries = section->data; cursor_left(&entries) >= sizeof(Elf64_Rela);) {
		uint64_t place = cursor_u64(&entries), info = cursor_u64(&entries), addend = cursor_u64(&entries);
		uint32_t type = (uint32_t)info;
		if (type == (is_arm64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE)) {
			if (addend >= low && addend <= high)
				vec_push(&map->pointers,
					 (struct code_pointer){place, addend,
							       .is_fixed = got && place - got->address < got->size});
		} else if (type == (is_arm64 ? R_AARCH64_GLOB_DAT : R_X86_64_GLOB_DAT) ||
			   type == (is_arm64 ? R_AARCH64_JUMP_SLOT : R_X86_64_JUMP_SLOT)) {
			vec_push(&map->pointers, slot_of(file, &file->sections.items[section->link], info >> 32));
			vec_last(&map->pointers)->place = place;
		}
	}
}

struct local_symbol {
	uint64_t address;
	const char *name;
};

typedef VEC(struct local_symbol) local_symbol_vec;

static void add_local(void *context, const char *name, uint64_t address)
{
	local_symbol_vec *locals = context;
	vec_push(locals, (struct local_symbol){address, name});
}

static void count_namesakes(struct function_map *map, const struct elf_file *file)
{
	local_symbol_vec locals = {0};
	elf_symbols_each_local(file, elf_file_section_of_type(file, SHT_SYMTAB), add_local, &locals);
	vec_sort_by_key(&locals);
	struct intern_table names = {0};
	AUTO_FREE uint32_t *counts = xcalloc(locals.count + 1, sizeof *counts);
	vec_each (local, &locals) {
		uint32_t earlier = counts[intern_text(&names, local->name)]++;
		uint32_t index = earlier ? function_map_find(map, local->address) : NO_ID;
		struct function_part *part = index == NO_ID ? NULL : &map->parts.items[index];
		if (part && part->address == local->address && part->symbol && text_equal(part->symbol, local->name))
			part->earlier_namesakes = earlier;
	}
	intern_table_deinit(&names);
	vec_free(&locals);
}

void elf_functions_read(struct function_map *map, const struct object *object, const struct elf_file *binary,
			const struct elf_file *debug)
{
	struct symbol_table symbols = {0};
	if (!read_symbols(debug, SHT_SYMTAB, &symbols) && !read_symbols(binary, SHT_SYMTAB, &symbols))
		read_symbols(binary, SHT_DYNSYM, &symbols);
	symbol_table_finish(&symbols);
	*map = (struct function_map){.names = symbols.names};
	symbols.names = (struct arena){0};
	add_stubs(map, binary, &symbols);
	add_symbols(map, &symbols);
	function_map_sort(map);
	add_unnamed(map, object, binary);
	add_pointers(map, binary, ".rela.dyn");
	add_pointers(map, binary, ".rela.plt");
	vec_sort_by_key(&map->pointers);
	count_namesakes(map, debug && elf_file_section_of_type(debug, SHT_SYMTAB) ? debug : binary);
	split_parts_tie(map, object, &symbols);
	symbol_table_deinit(&symbols);
}
