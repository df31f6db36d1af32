#include "binaries/pe_sources.h"

#include <elf.h>

#include "binaries/go_source.h"
#include "objects/dwarf/dwarf.h"
#include "objects/go/release.h"
#include "objects/pe/pe_symbols.h"

#define SECTION_WRITE 0x80000000U

enum { SECTION_DISCARDABLE = 0x02000000 };

/* Go's tables and DWARF count from the preferred base. This asks such a source on behalf of those who have RVAs. */
struct rebased_source {
	struct symbol_source inner;
	uint64_t base;
	struct elf_file sections; /* for DWARF: the image's, described as ELF would */
};

static void resolve_rebased(void *state, struct frame_batch *batch)
{
	const struct rebased_source *source = state;
	const uint64_t *rvas = batch->addresses;
	AUTO_FREE uint64_t *addresses = xcalloc(batch->count + 1, sizeof *addresses);
	for (size_t i = 0; i < batch->count; i++)
		addresses[i] = source->base + MIN(rvas[i], (uint64_t)UINT32_MAX);
	batch->addresses = addresses;
	source->inner.ops->resolve(source->inner.state, batch);
	batch->addresses = rvas;
}

static const char *rebased_problem(const void *state)
{
	const struct rebased_source *source = state;
	return source->inner.ops->problem ? source->inner.ops->problem(source->inner.state) : NULL;
}

static void close_rebased(void *state)
{
	struct rebased_source *source = state;
	source->inner.ops->close(source->inner.state);
	vec_free(&source->sections.sections);
	free(source);
}

static void add_rebased(struct image *image, const struct pe_file *file, struct rebased_source *source)
{
	static const struct symbol_source_ops ops = {resolve_rebased, rebased_problem, close_rebased};
	source->base = file->preferred_base;
	vec_push(&image->sources, (struct symbol_source){&ops, source, source->inner.name, file->path, false});
}

/* Go's linker puts its build information into writable data, also when it strips or has no build id. */
static struct cursor go_build_info(const struct pe_file *file)
{
	vec_each (section, &file->sections)
		if (text_equal(section->name, ".data"))
			return go_build_info_find(section->data);
	return cursor_over(NULL, 0);
}

static void add_go_tables(struct image *image, const struct pe_file *file)
{
	VEC(struct go_region) regions = {0};
	uint64_t total = 0; /* bounds the search, should sections overlap */
	vec_each (section, &file->sections) {
		total += section->data.size;
		if (!(section->flags & SECTION_DISCARDABLE) && total <= file->mapping.size)
			vec_push(&regions, (struct go_region){file->preferred_base + section->rva, section->data,
							      section->flags & SECTION_WRITE});
	}
	struct error err;
	struct go_table *table = go_table_open(regions.items, regions.count, 0, &err);
	vec_free(&regions);
	if (!table) {
		image_set_problem(image,
				  "%s: %s, so names must come from DWARF or a symbol table; build without -s and -w",
				  file->path, err.text);
		return;
	}
	struct rebased_source *source = xcalloc(1, sizeof *source);
	source->inner = go_source(table, file->path);
	add_rebased(image, file, source);
}

static void add_dwarf(struct image *image, const struct pe_file *file)
{
	struct elf_file view = {.path = file->path,
				.bytes = cursor_over(file->mapping.data, file->mapping.size),
				.type = ET_EXEC,
				.machine = file->machine};
	vec_each (section, &file->sections)
		vec_push(&view.sections,
			 (struct elf_section){.name = section->name,
					      .type = SHT_PROGBITS,
					      .flags = section->flags & PE_SECTION_EXECUTE ? SHF_EXECINSTR : 0,
					      .address = file->preferred_base + section->rva,
					      .size = section->virtual_size,
					      .data = section->data});
	if (!dwarf_source_present(&view)) {
		vec_free(&view.sections);
		return;
	}
	struct rebased_source *source = xcalloc(1, sizeof *source);
	source->sections = view;
	source->inner = image_dwarf_source(image, &source->sections);
	add_rebased(image, file, source);
}

static void resolve_table(void *state, struct frame_batch *batch)
{
	symbol_table_resolve(state, batch);
}

static void close_table(void *state)
{
	symbol_table_deinit(state);
	free(state);
}

static void add_tables(struct image *image, const struct pe_file *file)
{
	static const struct symbol_source_ops ops = {.resolve = resolve_table, .close = close_table};
	struct symbol_table *coff = xcalloc(1, sizeof *coff);
	bool is_complete = pe_read_coff_symbols(file, coff);
	if (coff->symbols.count)
		vec_push(&image->sources, (struct symbol_source){&ops, coff, "coff", file->path, !is_complete});
	else
		close_table(coff);
	struct symbol_table *exports = xcalloc(1, sizeof *exports);
	pe_read_exports(file, exports);
	vec_push(&image->sources, (struct symbol_source){&ops, exports, "exports", file->path, true});
}

void image_add_pe_sources(struct image *image, const struct pe_file *file)
{
	struct cursor build_info = go_build_info(file);
	bool has_go = build_info.size;
	image->warning = go_release_warning(build_info, file->path);
	if (!image->context->options->host_names_only) {
		if (has_go)
			add_go_tables(image, file);
		add_dwarf(image, file);
	}
	add_tables(image, file);
	if (has_go)
		vec_push(&image->sources, go_touch_up_source(file->path));
}
