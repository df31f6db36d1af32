#include "binaries/windows_symbols.h"

#include "binaries/pdb_source.h"
#include "binaries/pe_sources.h"
#include "binaries/user_symbols.h"
#include "objects/pe/pe_symbols.h"

enum { LISTED_FAILURES = 3 };

static bool has_own_debug_data(const struct module_symbols *symbols)
{
	vec_each (source, &symbols->sources)
		if (text_equal(source->name, "dwarf") || text_equal(source->name, "go"))
			return true;
	return false;
}

static void explain_missing_pdb(struct module_symbols *symbols, const struct windows_files *files)
{
	text_buffer text = {0};
	for (size_t i = 0; i < MIN(files->failures.count, LISTED_FAILURES); i++)
		text_append(&text, "%s; ", files->failures.items[i]);
	if (files->image && files->image->has_portable_pdb)
		text_append(&text, "it is managed code with a portable PDB, which has no native addresses");
	else if (files->pdb_id && symbols->lacks_symbol_options)
		text_append(
			&text,
			"%s (%s) was not found; put it beside the image, or its folder or server into _NT_SYMBOL_PATH",
			files->pdb_name, files->pdb_id);
	else if (files->pdb_id)
		text_append(&text,
			    "%s (%s) was not found; name it with --binary, or its folder or server with --symbol-path",
			    files->pdb_name, files->pdb_id);
	else if (files->image)
		text_append(&text, "%s names no PDB and has no DWARF, so names may be missing", files->image->path);
	else
		text_append(&text, "no PDB identity was recorded, and the image was not found; name it with --binary, "
				   "or its folder with --symbol-path");
	symbols_set_problem(symbols, "%s", text.items);
	vec_free(&text);
}

static void add_sources(struct module_symbols *symbols, const struct windows_files *files)
{
	if (files->image)
		symbols_add_pe_sources(symbols, files->image);
	bool image_is_better = has_own_debug_data(symbols);
	if (!files->pdb) {
		if (!image_is_better)
			explain_missing_pdb(symbols, files);
		return;
	}
	const struct pdb_facts *facts = pdb_facts_of(files->pdb);
	size_t place = image_is_better && facts->has_only_publics ? symbols->sources.count : 0;
	vec_push(&symbols->sources, (struct symbol_source){0});
	memmove(symbols->sources.items + place + 1, symbols->sources.items + place,
		(symbols->sources.count - 1 - place) * sizeof *symbols->sources.items);
	symbols->sources.items[place] = pdb_source(files->pdb, files->pdb_path);
	if (facts->is_fastlink)
		symbols_set_problem(
			symbols,
			"%s is a FASTLINK PDB, whose symbols stayed in the object files; link with /DEBUG:FULL",
			files->pdb_path);
}

void symbols_open_windows_files(struct module_symbols *symbols, const struct windows_files *files)
{
	symbols->match = files->match;
	vec_push(&symbols->segments, (struct segment){.size = (uint64_t)UINT32_MAX + 1});
	add_sources(symbols, files);
	if (files->image)
		symbols_note_file(symbols, files->image->build_id, files->image->machine);
	else if (files->pdb)
		symbols_note_file(symbols, "", pdb_machine(files->pdb));
}

/* Another tool's mapping was taken for Windows' by its name alone, and may be an ELF file's after all. */
static bool open_as_elf(struct module_symbols *symbols, const struct symbols_request *request)
{
	symbols_open_file(symbols, request);
	if (symbols->files.binary || symbols->files.debug)
		return true;
	free(symbols->problem);
	symbols->problem = NULL;
	return false;
}

void symbols_open_windows(struct module_symbols *symbols, const struct symbols_request *request)
{
	if (request->host_names_only)
		return;
	const struct windows_files *files =
		binary_find_windows(request->binary, request->profile, request->module, &request->paths);
	bool may_be_elf = files->match == MATCH_NONE && !request->module->from_recording;
	if (!may_be_elf || !open_as_elf(symbols, request))
		symbols_open_windows_files(symbols, files);
}

struct symbol_visitor {
	void (*visit)(void *context, const struct windows_symbol *symbol);
	void *context;
};

static void visit_pdb_symbol(void *context, const struct pdb_symbol *symbol)
{
	const struct symbol_visitor *visitor = context;
	visitor->visit(visitor->context,
		       &(struct windows_symbol){symbol->rva, symbol->name, symbol->is_code, symbol->is_public});
}

static void visit_image_symbol(void *context, uint32_t rva, const char *name)
{
	const struct symbol_visitor *visitor = context;
	visitor->visit(visitor->context, &(struct windows_symbol){rva, name, true, true});
}

void windows_each_symbol(const struct windows_files *files,
			 void (*visit)(void *context, const struct windows_symbol *symbol), void *context)
{
	struct symbol_visitor visitor = {visit, context};
	if (!files->pdb) {
		pe_each_symbol(files->image, visit_image_symbol, &visitor);
		return;
	}
	struct pdb_reader *reader = pdb_reader_create(files->pdb);
	pdb_each_symbol(reader, visit_pdb_symbol, &visitor);
	pdb_reader_destroy(reader);
}

const char *windows_undecorate(const char *name, struct arena *arena)
{
	return pe_undecorate(name, arena);
}
