#include "symbolize/pe_lookup.h"

#include <elf.h>

#include "binaries/pdb_source.h"
#include "binaries/pe_sources.h"
#include "binaries/windows_search.h"

struct pe_lookup {
	struct profile *profile;
	struct module module;
	struct symbolize_options options;
	struct image_context context;
	struct image image;
	struct frame_batch batch;
	VEC(struct listed_symbol) symbols;
	struct arena names;
};

struct pe_lookup *pe_lookup_open(const char *path, bool should_demangle, struct error *err)
{
	struct pe_lookup *l = xcalloc(1, sizeof *l);
	l->profile = profile_create();
	l->options = (struct symbolize_options){.no_demangle = !should_demangle, .jobs = 1};
	vec_push(&l->options.binaries, path);
	l->context = (struct image_context){.profile = l->profile, .options = &l->options};
	l->image = (struct image){.context = &l->context, .module = &l->module};
	if (file_search_init(&l->context.search, &l->options, err) && l->context.search.named) {
		const struct named_file *named = &l->context.search.named[0];
		bool is_pdb = named->kind == NAMED_PDB;
		l->module = (struct module){
			.kind = MODULE_PE, .from_recording = true, .path = profile_intern(l->profile, path)};
		l->module.build_id = is_pdb ? profile_intern(l->profile, named->build_id) : 0;
		image_open_pe(&l->image);
		const struct pe_files *files = l->image.pe_files;
		if (files->pdb || (files->image && !is_pdb))
			return l;
		if (files->troubles.count && named->kind != NAMED_ELF)
			error_set(err, ERR_CORRUPT, "%s", files->troubles.items[0]);
		else
			error_set(err, ERR_UNSUPPORTED, "%s: neither a PDB nor a Windows image", path);
	}
	pe_lookup_close(l);
	return NULL;
}

void pe_lookup_close(struct pe_lookup *l)
{
	image_deinit(&l->image);
	file_search_deinit(&l->context.search);
	profile_destroy(l->profile);
	vec_free(&l->options.binaries);
	vec_free(&l->batch.frames);
	arena_deinit(&l->batch.strings);
	vec_free(&l->symbols);
	arena_deinit(&l->names);
	free(l);
}

const char *pe_lookup_problem(const struct pe_lookup *l)
{
	return l->image.problem;
}

int pe_lookup_address_width(const struct pe_lookup *l)
{
	return l->image.machine == EM_386 ? 8 : 16;
}

static const char *shown_name(const struct pe_lookup *l, const char *linker_name, struct arena *arena)
{
	return l->options.no_demangle ? linker_name : public_name_for_people(linker_name, l->image.machine, arena);
}

const struct source_frame *pe_lookup_frames(struct pe_lookup *l, uint64_t rva, size_t *count)
{
	struct frame_batch *batch = &l->batch;
	struct frame_span span = {0};
	arena_reset(&batch->strings);
	*batch = (struct frame_batch){&rva, 1, &span, .frames = batch->frames, .strings = batch->strings};
	batch->frames.count = 0;
	vec_reserve(&batch->frames, 1);
	vec_each (source, &l->image.sources)
		source->ops->resolve(source->state, batch);
	batch->addresses = NULL;
	batch->spans = NULL;
	struct source_frame *frames = batch->frames.items + span.first;
	for (struct source_frame *frame = frames; frame < frames + span.count; frame++) {
		if (frame->has_final_name || !frame->linkage_name)
			continue;
		const char *shown =
			frame->is_unmangled ? frame->linkage_name : shown_name(l, frame->linkage_name, &batch->strings);
		frame->name =
			shown != frame->linkage_name || !frame->name || l->options.no_demangle ? shown : frame->name;
	}
	*count = span.count;
	return frames;
}

static void list_symbol(struct pe_lookup *l, uint32_t rva, const char *name, char type)
{
	vec_push(&l->symbols, (struct listed_symbol){rva, arena_strdup(&l->names, name), type});
}

static void list_pdb_symbol(void *context, const struct pdb_symbol *symbol)
{
	struct pe_lookup *l = context;
	const char *types = symbol->is_public ? "DT" : "dt";
	list_symbol(l, symbol->rva, symbol->is_public ? shown_name(l, symbol->name, &l->names) : symbol->name,
		    types[symbol->is_code]);
}

static void list_image_symbol(void *context, uint32_t rva, const char *name)
{
	struct pe_lookup *l = context;
	list_symbol(l, rva, shown_name(l, name, &l->names), 'T');
}

static int compare_symbols(const void *a, const void *b)
{
	const struct listed_symbol *left = a, *right = b;
	return left->rva != right->rva ? COMPARE(left->rva, right->rva) : strcmp(left->name, right->name);
}

const struct listed_symbol *pe_lookup_symbols(struct pe_lookup *l, size_t *count)
{
	const struct pe_files *files = l->image.pe_files;
	if (files->pdb) {
		struct pdb_reader *reader = pdb_reader_create(files->pdb);
		pdb_each_symbol(reader, list_pdb_symbol, l);
		pdb_reader_destroy(reader);
	} else {
		pe_each_symbol(files->image, list_image_symbol, l);
	}
	vec_sort(&l->symbols, compare_symbols);
	size_t kept = 0;
	vec_each (symbol, &l->symbols)
		if (!kept || compare_symbols(symbol, &l->symbols.items[kept - 1]))
			l->symbols.items[kept++] = *symbol;
	*count = kept;
	return l->symbols.items;
}
