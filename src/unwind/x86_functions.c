#include "unwind/x86_functions.h"

#include "base/os/thread.h"
#include "objects/pe/pe_symbols.h"
#include "objects/pe/x86_entries.h"

enum { LONGEST_FUNCTION = 1 << 18, LONG_JUMP_SIZE = 5 };

struct x86_functions {
	const struct pe_file *image;
	u64_vec entries, pdb_entries; /* sorted; the latter are those that the PDB has a symbol for */
	struct symbol_table coff, imports, exports;
	struct intern_table export_names;
	u64_vec export_addresses;

	struct mutex lock;             /* guards the rest */
	struct pdb_reader *reader;     /* or NULL */
	struct x86_function *analysed; /* one for each entry; zeroed until needed */
	struct arena storage;
};

static void add_pdb_symbol(void *context, const struct pdb_symbol *symbol)
{
	if (symbol->is_code)
		vec_push((u64_vec *)context, symbol->rva);
}

static void list_entries(struct x86_functions *f, const struct windows_files *files)
{
	bool is_complete = pe_read_coff_symbols(f->image, &f->coff);
	vec_each (symbol, &f->coff.symbols)
		vec_push(&f->entries, symbol->address);
	vec_each (symbol, &f->exports.symbols)
		vec_push(&f->entries, symbol->address);
	if (files->pdb) {
		f->reader = pdb_reader_create(files->pdb);
		pdb_each_symbol(f->reader, add_pdb_symbol, &f->pdb_entries);
		vec_sort_by_key(&f->pdb_entries);
		vec_append(&f->entries, f->pdb_entries.items, f->pdb_entries.count);
		is_complete |= !pdb_facts_of(files->pdb)->has_only_publics;
	}
	if (!is_complete)
		x86_entries_discover(f->image, &f->entries);
	vec_sort_by_key(&f->entries);
	size_t kept = 0;
	vec_each (entry, &f->entries)
		if (*entry && (!kept || f->entries.items[kept - 1] != *entry))
			f->entries.items[kept++] = *entry;
	f->entries.count = kept;
}

struct x86_functions *x86_functions_create(const struct windows_files *files)
{
	struct x86_functions *f = xcalloc(1, sizeof *f);
	f->image = files->image;
	mutex_init(&f->lock);
	pe_read_x86_imports(f->image, &f->imports);
	pe_read_exports(f->image, &f->exports);
	vec_each (symbol, &f->exports.symbols)
		if (intern_text(&f->export_names, symbol->name) == f->export_addresses.count)
			vec_push(&f->export_addresses, symbol->address);
	list_entries(f, files);
	f->analysed = xcalloc(f->entries.count, sizeof *f->analysed);
	return f;
}

void x86_functions_destroy(struct x86_functions *f)
{
	if (!f)
		return;
	vec_free(&f->entries);
	vec_free(&f->pdb_entries);
	symbol_table_deinit(&f->coff);
	symbol_table_deinit(&f->imports);
	symbol_table_deinit(&f->exports);
	intern_table_deinit(&f->export_names);
	vec_free(&f->export_addresses);
	mutex_deinit(&f->lock);
	pdb_reader_destroy(f->reader);
	free(f->analysed);
	arena_deinit(&f->storage);
	free(f);
}

const u64_vec *x86_functions_entries(const struct x86_functions *f)
{
	return &f->entries;
}

static struct x86_function analyse(struct x86_functions *f, size_t index)
{
	uint32_t entry = (uint32_t)f->entries.items[index];
	struct cursor code = pe_file_bytes_at(f->image, entry);
	uint64_t next = index + 1 < f->entries.count ? f->entries.items[index + 1] : UINT32_MAX;
	uint32_t size = (uint32_t)MIN(MIN(next - entry, cursor_left(&code)), LONGEST_FUNCTION);
	AUTO_FREE uint8_t *states = xcalloc(size + 1, 1);
	x86_frames_follow(f->image, entry, size, states);
	return (struct x86_function){entry, size, arena_copy(&f->storage, states, size + 1)};
}

/* The jumps that an incremental link puts before each function have no symbols. They come in a row. */
static bool find_thunk(const struct x86_functions *f, uint32_t rva, struct x86_function *function)
{
	static const uint8_t states[LONG_JUMP_SIZE] = {EBP_CALLERS};
	struct x86_step step, neighbour;
	if (!x86_step_at(f->image, rva, &step) || step.control != X86_JUMP || step.size != LONG_JUMP_SIZE)
		return false;
	bool is_in_row = (x86_step_at(f->image, rva + LONG_JUMP_SIZE, &neighbour) && neighbour.control == X86_JUMP) ||
			 (x86_step_at(f->image, rva - LONG_JUMP_SIZE, &neighbour) && neighbour.control == X86_JUMP);
	size_t before = vec_count_up_to(&f->entries, step.target);
	*function = (struct x86_function){rva, LONG_JUMP_SIZE, states};
	return is_in_row && before && f->entries.items[before - 1] == step.target;
}

bool x86_functions_find(struct x86_functions *f, uint64_t address, struct x86_function *function)
{
	size_t before = vec_count_up_to(&f->entries, address);
	*function = (struct x86_function){0};
	if (before) {
		mutex_lock(&f->lock);
		if (!f->analysed[before - 1].states)
			f->analysed[before - 1] = analyse(f, before - 1);
		*function = f->analysed[before - 1];
		mutex_unlock(&f->lock);
	}
	uint64_t offset = address - function->entry;
	if (offset < function->size && function->states[offset] != EBP_NOT_REACHED)
		return true;
	return address <= UINT32_MAX && find_thunk(f, (uint32_t)address, function);
}

const char *x86_functions_import_at(const struct x86_functions *f, uint64_t place)
{
	const struct symbol *import = symbol_table_find(&f->imports, place);
	return import ? import->name : NULL;
}

uint64_t x86_functions_follow_import(const struct x86_functions *f, uint64_t target, struct x86_functions *library)
{
	struct x86_step step;
	if (x86_step_at(f->image, (uint32_t)target, &step) && step.control == X86_JUMP)
		target = step.target;
	if (x86_step_at(f->image, (uint32_t)target, &step) && step.control == X86_INDIRECT_JUMP)
		target = step.target;
	const char *name = x86_functions_import_at(f, target);
	uint32_t index = name && library ? intern_find(&library->export_names, name, strlen(name)) : NO_ID;
	return index == NO_ID ? 0 : library->export_addresses.items[index];
}

bool x86_functions_name(struct x86_functions *f, uint64_t entry, struct pdb_frame *names)
{
	/* A public has no size, so the PDB would lend its name to the unnamed functions after it. */
	size_t before = vec_count_up_to(&f->pdb_entries, entry);
	bool is_listed = before && f->pdb_entries.items[before - 1] == entry;
	mutex_lock(&f->lock);
	bool is_in_pdb = is_listed && pdb_resolve(f->reader, (uint32_t)entry, names, 1);
	mutex_unlock(&f->lock);
	if (is_in_pdb && names->name)
		return true;
	const struct symbol *symbol = symbol_table_find(&f->coff, entry);
	symbol = symbol || is_in_pdb ? symbol : symbol_table_find(&f->exports, entry);
	if (symbol && symbol->address == entry) {
		*names = (struct pdb_frame){.linker_name = symbol->name};
		return true;
	}
	if (is_in_pdb) {
		mutex_lock(&f->lock);
		names->linker_name = pe_undecorate(names->linker_name, &f->storage);
		mutex_unlock(&f->lock);
	}
	return is_in_pdb;
}
