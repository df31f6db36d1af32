/* .pdata gives the extent of each function that uses the stack. Any other lasts from its symbol to whatever is next. */
#include "objects/pe/pe_functions.h"

#include <elf.h>

#include "objects/code/callees.h"
#include "objects/code/decoded.h"
#include "objects/code/split_parts.h"
#include "objects/pe/pe_extents.h"
#include "objects/pe/pe_symbols.h"

enum { DESCRIPTOR_SIZE = 20, POINTERS_FIELD = 16, HINT_SIZE = 2, MAX_IMPORTS = 1 << 16, MAX_NAME_SIZE = 256 };

static void add_library_imports(struct function_map *map, const struct pe_file *file, struct cursor names,
				uint64_t place)
{
	for (uint64_t entry; map->pointers.count < MAX_IMPORTS && (entry = cursor_u64(&names)); place += sizeof entry) {
		struct cursor name =
			entry >> 31 ? cursor_over(NULL, 0) : pe_file_bytes_at(file, (uint32_t)entry + HINT_SIZE);
		name = cursor_split(&name, MIN(cursor_left(&name), (size_t)MAX_NAME_SIZE));
		vec_push(&map->pointers,
			 (struct code_pointer){place, 0, true, callee_name_never_returns(cursor_string(&name))});
	}
}

static void add_imports(struct function_map *map, const struct pe_file *file)
{
	struct cursor descriptors = pe_file_bytes_at(file, file->imports.rva);
	while (file->imports.size && cursor_left(&descriptors) >= DESCRIPTOR_SIZE) {
		struct cursor descriptor = cursor_split(&descriptors, DESCRIPTOR_SIZE);
		struct cursor last_field = cursor_at(descriptor, POINTERS_FIELD);
		uint32_t names = cursor_u32(&descriptor), pointers = cursor_u32(&last_field);
		if (!pointers)
			break;
		add_library_imports(map, file, pe_file_bytes_at(file, names ? names : pointers),
				    file->preferred_base + pointers);
	}
	vec_sort_by_key(&map->pointers);
}

/* MSVC gives a function a new entry wherever it saves more registers. */
static void merge_adjacent(pe_extent_vec *extents)
{
	size_t count = 0;
	vec_each (extent, extents) {
		struct pe_extent *last = count ? &extents->items[count - 1] : NULL;
		if (last && last->end == extent->begin && last->function == extent->function)
			last->end = extent->end;
		else
			extents->items[count++] = *extent;
	}
	extents->count = count;
}

static struct function_part part_named(const struct symbol_table *symbols, uint64_t address, uint64_t size)
{
	const struct symbol *symbol = symbol_table_find(symbols, address);
	if (!symbol || symbol->address != address)
		return (struct function_part){address, size, .is_local = true};
	return (struct function_part){address, size, symbol->name, .is_local = symbol->binding == SYMBOL_LOCAL};
}

static bool jumps_to_import(const struct function_map *map, const struct object *object, uint64_t address)
{
	struct cursor code = object_bytes_at(object, address);
	struct decoded first, load, jump;
	if (object->machine == EM_X86_64) /* with a REX prefix, it is a function's tail call */
		return cursor_starts_with(code, "\xff\x25", 2) && decode_x86_64(code, address, &first) &&
		       function_map_pointer(map, first.effect.number);
	return decode_aarch64(code, address, &first) && first.effect.kind == EFFECT_NUMBER && first.effect.to == 16 &&
	       decode_aarch64(cursor_at(code, 4), address + 4, &load) && load.effect.kind == EFFECT_LOAD &&
	       decode_aarch64(cursor_at(code, 8), address + 8, &jump) && jump.operation == OPERATION_INDIRECT_JUMP &&
	       function_map_pointer(map, first.effect.number + load.effect.number);
}

static void add_leaves(struct function_map *map, const struct object *object, const struct pe_file *file,
		       const struct symbol_table *symbols, const pe_extent_vec *extents)
{
	vec_each (symbol, &symbols->symbols) {
		uint64_t rva = symbol->address - file->preferred_base;
		const struct pe_section *section = pe_file_section_at(file, (uint32_t)rva);
		size_t before = vec_count_up_to(extents, rva);
		if (!section || !(section->flags & PE_SECTION_EXECUTE) ||
		    (before && rva < extents->items[before - 1].end))
			continue;
		uint64_t end = MIN(symbol->end - file->preferred_base, section->rva + section->data.size);
		if (before < extents->count)
			end = MIN(end, extents->items[before].begin);
		vec_push(&map->parts, part_named(symbols, symbol->address, end > rva ? end - rva : 0));
		vec_last(&map->parts)->is_stub = jumps_to_import(map, object, symbol->address);
	}
}

/* An incremental link opens the code with a few traps, and then a jump to each function. */
static void add_link_thunks(struct function_map *map, const struct object *object)
{
	enum { TRAPS = 5, THUNK_SIZE = 5 };
	const struct object_section *text = object_section(object, ".text");
	if (!text || object->machine != EM_X86_64 ||
	    !cursor_starts_with(text->data, "\xcc\xcc\xcc\xcc\xcc\xe9", TRAPS + 1))
		return;
	for (struct cursor c = cursor_at(text->data, TRAPS); cursor_starts_with(c, "\xe9", 1);
	     cursor_skip(&c, THUNK_SIZE))
		vec_push(&map->parts,
			 (struct function_part){text->address + c.pos, THUNK_SIZE, .is_local = true, .is_stub = true});
}

static void prepare_symbols(const struct pe_file *file, struct symbol_table *symbols)
{
	if (!symbols->symbols.count)
		pe_read_coff_symbols(file, symbols);
	if (!symbols->symbols.count)
		pe_read_exports(file, symbols);
	vec_each (symbol, &symbols->symbols) {
		symbol->address += file->preferred_base;
		symbol->end += file->preferred_base;
	}
	symbol_table_finish(symbols);
}

void pe_functions_read(struct function_map *map, const struct object *object, const struct pe_file *file,
		       struct symbol_table *symbols)
{
	uint64_t base = file->preferred_base;
	prepare_symbols(file, symbols);
	*map = (struct function_map){.names = symbols->names};
	symbols->names = (struct arena){0};
	pe_extent_vec extents = pe_read_extents(file);
	merge_adjacent(&extents);
	add_imports(map, file);
	add_link_thunks(map, object);
	vec_each (extent, &extents)
		vec_push(&map->parts, part_named(symbols, base + extent->begin, extent->end - extent->begin));
	add_leaves(map, object, file, symbols, &extents);
	function_map_sort(map);
	vec_each (extent, &extents)
		function_map_tie(map, function_map_find(map, base + extent->begin),
				 function_map_find(map, base + extent->function));
	split_parts_tie(map, object, symbols);
	vec_free(&extents);
	symbol_table_deinit(symbols);
}
