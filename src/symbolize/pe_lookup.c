#include "symbolize/pe_lookup.h"

#include <elf.h>

#include "binaries/windows_symbols.h"
#include "symbolize/demangle.h"

struct pe_lookup {
	bool should_demangle;
	struct binaries *binaries;
	struct windows_files files;
	struct module_symbols symbols;
	struct frame_batch batch;
	VEC(struct listed_symbol) listed;
	struct arena names;
};

static bool find_files(struct pe_lookup *l, const char *path, struct error *err)
{
	const named_file_vec *named = binaries_named(l->binaries);
	enum named_kind kind = named->items[0].kind;
	struct recorded_image image = {
		.path = path, .build_id = kind == NAMED_PDB ? named->items[0].build_id : "", .pdb_path = ""};
	windows_files_find(&l->files, binaries_locator(l->binaries), named, &image);
	if (l->files.pdb || (l->files.image && kind != NAMED_PDB))
		return true;
	if (l->files.failures.count && kind != NAMED_ELF)
		return error_set(err, ERR_CORRUPT, "%s", l->files.failures.items[0]);
	return error_set(err, ERR_UNSUPPORTED, "%s: neither a PDB nor a Windows image", path);
}

struct pe_lookup *pe_lookup_open(const char *path, const struct locate_environment *environment, bool should_demangle,
				 struct error *err)
{
	struct binaries_settings settings = {
		.named = {.items = &path, .count = 1}, .places.environment = *environment, .names_operands = true};
	struct pe_lookup *l = xcalloc(1, sizeof *l);
	l->should_demangle = should_demangle;
	l->binaries = binaries_create(&settings, err);
	if (!l->binaries || !find_files(l, path, err)) {
		pe_lookup_close(l);
		return NULL;
	}
	l->symbols = (struct module_symbols){.binaries = l->binaries, .jobs = 1, .lacks_symbol_options = true};
	symbols_open_windows_files(&l->symbols, &l->files);
	return l;
}

void pe_lookup_close(struct pe_lookup *l)
{
	symbols_deinit(&l->symbols);
	windows_files_deinit(&l->files);
	binaries_destroy(l->binaries);
	vec_free(&l->batch.frames);
	arena_deinit(&l->batch.strings);
	vec_free(&l->listed);
	arena_deinit(&l->names);
	free(l);
}

const char *pe_lookup_problem(const struct pe_lookup *l)
{
	return l->symbols.problem;
}

int pe_lookup_address_width(const struct pe_lookup *l)
{
	return l->symbols.machine == EM_386 ? 8 : 16;
}

/* `linker_name` itself, unless people know it by another. */
static const char *shown_name(const struct pe_lookup *l, const char *linker_name, struct arena *arena)
{
	if (!l->should_demangle)
		return linker_name;
	AUTO_FREE char *shown = l->symbols.machine == EM_386 ? demangle_decorated(linker_name) : demangle(linker_name);
	return shown && !text_equal(shown, linker_name) ? arena_strdup(arena, shown) : linker_name;
}

static void choose_name(const struct pe_lookup *l, struct source_frame *frame, struct arena *arena)
{
	if (frame->has_final_name || !frame->linkage_name)
		return;
	const char *shown = frame->is_unmangled ? frame->linkage_name : shown_name(l, frame->linkage_name, arena);
	bool has_better_name = l->should_demangle && shown == frame->linkage_name && frame->name;
	if (!has_better_name)
		frame->name = shown;
}

const struct source_frame *pe_lookup_frames(struct pe_lookup *l, uint64_t rva, size_t *count)
{
	struct frame_batch *batch = &l->batch;
	struct frame_span span = {0};
	arena_reset(&batch->strings);
	*batch = (struct frame_batch){&rva, 1, &span, .frames = batch->frames, .strings = batch->strings};
	batch->frames.count = 0;
	vec_reserve(&batch->frames, 1);
	vec_each (source, &l->symbols.sources)
		source->ops->resolve(source->state, batch);
	batch->addresses = NULL;
	batch->spans = NULL;
	struct source_frame *frames = batch->frames.items + span.first;
	for (size_t i = 0; i < span.count; i++)
		choose_name(l, &frames[i], &batch->strings);
	*count = span.count;
	return frames;
}

static void list_symbol(void *context, const struct windows_symbol *symbol)
{
	struct pe_lookup *l = context;
	const char *types = symbol->is_public ? "DT" : "dt";
	const char *name = symbol->is_public ? shown_name(l, symbol->name, &l->names) : symbol->name;
	vec_push(&l->listed,
		 (struct listed_symbol){symbol->rva, arena_strdup(&l->names, name), types[symbol->is_code]});
}

static int compare_symbols(const void *a, const void *b)
{
	const struct listed_symbol *left = a, *right = b;
	return left->rva != right->rva ? COMPARE(left->rva, right->rva) : strcmp(left->name, right->name);
}

const struct listed_symbol *pe_lookup_symbols(struct pe_lookup *l, size_t *count)
{
	windows_each_symbol(&l->files, list_symbol, l);
	vec_sort(&l->listed, compare_symbols);
	size_t kept = 0;
	vec_each (symbol, &l->listed)
		if (!kept || compare_symbols(symbol, &l->listed.items[kept - 1]))
			l->listed.items[kept++] = *symbol;
	*count = kept;
	return l->listed.items;
}
