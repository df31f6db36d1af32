#include "unwind/functions.h"

#include <elf.h>

#include "objects/elf/elf_functions.h"
#include "objects/elf/elf_symbols.h"
#include "objects/elf/plt.h"

static void read_frame_index(struct functions *f)
{
	uint64_t base;
	for (struct cursor c = elf_frame_index(f->file->elf, &base); cursor_left(&c); cursor_skip(&c, 4))
		vec_push(&f->entries, base + (uint64_t)(int32_t)cursor_u32(&c));
}

void functions_read_symbols(const struct elf_file *file, uint32_t type, struct symbol_table *table)
{
	const struct elf_section *section = elf_file_section_of_type(file, type);
	if (section)
		elf_symbols_read(file, section, table);
}

void functions_init(struct functions *f, const struct binary_code *file)
{
	const struct elf_file *binary = file->elf;
	*f = (struct functions){.file = file};
	if (file->x86.image) {
		f->x86 = x86_functions_create(&file->x86);
		const u64_vec *entries = x86_functions_entries(f->x86);
		vec_append(&f->entries, entries->items, entries->count);
		return;
	}
	read_frame_index(f);
	functions_read_symbols(binary, SHT_DYNSYM, &f->symbols);
	vec_each (symbol, &f->symbols.symbols)
		if (intern_text(&f->export_names, symbol->name) == f->export_addresses.count)
			vec_push(&f->export_addresses, symbol->address);
	if (!file->go || file->cfi)
		functions_read_symbols(binary, SHT_SYMTAB, &f->symbols);
	symbol_table_finish(&f->symbols);
	plt_read(binary, &f->symbols, &f->stubs);
	symbol_table_finish(&f->stubs);
}

void functions_deinit(struct functions *f)
{
	x86_functions_destroy(f->x86);
	vec_free(&f->entries);
	symbol_table_deinit(&f->symbols);
	symbol_table_deinit(&f->stubs);
	intern_table_deinit(&f->export_names);
	vec_free(&f->export_addresses);
}

bool functions_find(const struct functions *f, uint64_t address, struct function_range *range)
{
	enum { LONGEST_LAST_FUNCTION = 1 << 16 };
	if (f->x86) {
		struct x86_function function;
		bool is_found = x86_functions_find(f->x86, address, &function);
		*range = (struct function_range){.entry = function.entry,
						 .end = (uint64_t)function.entry + function.size};
		return is_found;
	}
	struct go_function go;
	if (f->file->go && go_table_function(f->file->go, address, &go)) {
		*range = (struct function_range){go.entry, go.end, .is_go = true, .go = go};
		return true;
	}
	const struct symbol *stub = symbol_table_find(&f->stubs, address);
	const struct symbol *symbol = stub ? stub : symbol_table_find(&f->symbols, address);
	if (symbol) {
		*range = (struct function_range){symbol->address, symbol->end, .is_stub = stub};
		return true;
	}
	size_t before = vec_count_up_to(&f->entries, address);
	if (!before)
		return false;
	uint64_t entry = f->entries.items[before - 1];
	uint64_t end = before < f->entries.count ? f->entries.items[before] : entry + LONGEST_LAST_FUNCTION;
	*range = (struct function_range){.entry = entry, .end = end};
	return true;
}

uint64_t functions_follow_stub(const struct functions *f, uint64_t target, const struct functions *library)
{
	if (f->x86)
		return x86_functions_follow_import(f->x86, target, library->x86);
	const struct symbol *stub = symbol_table_find(&f->stubs, target);
	uint32_t index = stub ? intern_find(&library->export_names, stub->name, strcspn(stub->name, "@")) : NO_ID;
	return index < library->export_addresses.count ? library->export_addresses.items[index] : 0;
}
