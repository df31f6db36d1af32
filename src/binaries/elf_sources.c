/* The sources of symbols in a module's ELF files. */
#include <elf.h>

#include "base/decompress.h"
#include "base/os/parallel.h"
#include "base/os/thread.h"
#include "binaries/go_source.h"
#include "binaries/symbols.h"
#include "objects/dwarf/dwarf.h"
#include "objects/elf/elf_symbols.h"
#include "objects/elf/plt.h"
#include "objects/go/elf.h"
#include "objects/go/release.h"

enum { MAX_MINIDEBUGINFO_SIZE = 256 << 20 };

static void add_go_tables(struct image *image)
{
	const struct elf_file *binary = image->files.binary;
	if (!binary || image->context->options->host_names_only)
		return;
	const struct elf_section *build_info = elf_file_section(binary, ".go.buildinfo");
	if (build_info)
		image->warning = go_release_warning(go_build_info_find(build_info->data), binary->path);
	struct error err;
	struct go_table *table = go_table_open_elf(binary, &err);
	if (table)
		vec_push(&image->sources, go_source(table, binary->path));
	else if (err.kind != ERR_NOT_FOUND)
		image_set_problem(image, "%s, so names must come from DWARF or a symbol table; build without -s and -w",
				  err.text);
}

static void add_go_touch_up(struct image *image)
{
	const struct elf_file *file = image->files.binary ? image->files.binary : image->files.debug;
	if (elf_file_is_go(file))
		vec_push(&image->sources, go_touch_up_source(file->path));
}

/* Opening DWARF may mean expanding all of it, so that waits for an address that no better source knows. */
struct lazy_dwarf {
	struct image *image;
	const struct elf_file *file;
	struct mutex lock;
	bool was_opened;
	struct dwarf_source *source; /* NULL if it failed, with `err` */
	struct error err;
};

static struct elf_file *open_supplement(void *context, const struct elf_file *from, const char *path,
					const char *build_id)
{
	const struct image *image = context;
	return file_search_supplement(&image->context->search, from, path, build_id);
}

static void open_dwarf(struct lazy_dwarf *dwarf)
{
	struct image *image = dwarf->image;
	struct dwarf_search search = {.open_supplement = open_supplement,
				      .context = image,
				      .folders = image->context->dwarf_folders,
				      .binary_path = (image->files.binary ? image->files.binary : dwarf->file)->path};
	if (dwarf->file->type == ET_REL && image->segments.count)
		search.text_address = image->segments.items[0].address;
	dwarf->source = dwarf_source_open(dwarf->file, &search, image->context->options->jobs, &dwarf->err);
	dwarf->was_opened = true;
}

static bool is_answered(const struct frame_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		if (!batch->spans[i].count)
			return false;
	return true;
}

static void resolve_dwarf(void *state, struct frame_batch *batch)
{
	struct lazy_dwarf *dwarf = state;
	if (is_answered(batch))
		return;
	mutex_lock(&dwarf->lock);
	if (!dwarf->was_opened)
		open_dwarf(dwarf);
	mutex_unlock(&dwarf->lock);
	if (dwarf->source)
		dwarf_source_resolve(dwarf->source, batch);
}

static const char *dwarf_problem(const void *state)
{
	const struct lazy_dwarf *dwarf = state;
	return dwarf->source ? dwarf_source_problem(dwarf->source) : dwarf->err.text;
}

static void close_dwarf(void *state)
{
	struct lazy_dwarf *dwarf = state;
	dwarf_source_close(dwarf->source);
	mutex_deinit(&dwarf->lock);
	free(dwarf);
}

struct symbol_source image_dwarf_source(struct image *image, const struct elf_file *file)
{
	static const struct symbol_source_ops ops = {resolve_dwarf, dwarf_problem, close_dwarf};
	struct lazy_dwarf *dwarf = xcalloc(1, sizeof *dwarf);
	dwarf->image = image;
	dwarf->file = file;
	mutex_init(&dwarf->lock);
	return (struct symbol_source){&ops, dwarf, "dwarf", file->path, false};
}

static void add_dwarf(struct image *image)
{
	const struct elf_file *file = image->files.debug ? image->files.debug : image->files.binary;
	if (image->context->options->host_names_only || !dwarf_source_present(file))
		return;
	vec_push(&image->sources, image_dwarf_source(image, file));
}

struct table_source {
	struct symbol_table functions, stubs;
	struct elf_file *embedded; /* MiniDebugInfo */
	/* Stubs are seldom hit, and reading them means reading every relocation. */
	const struct elf_file *binary;
	struct mutex stubs_lock;
	bool has_read_stubs;
};

static bool hits_stubs(const struct elf_file *binary, const struct frame_batch *batch)
{
	vec_each (section, &binary->sections) {
		if (!(section->flags & SHF_EXECINSTR) || !strstr(section->name, "plt"))
			continue;
		size_t below = count_up_to(batch->addresses, batch->count, sizeof *batch->addresses,
					   section->address + section->size - 1);
		if (below && batch->addresses[below - 1] >= section->address)
			return true;
	}
	return false;
}

static void resolve_table(void *state, struct frame_batch *batch)
{
	struct table_source *source = state;
	if (source->binary && hits_stubs(source->binary, batch)) {
		mutex_lock(&source->stubs_lock);
		if (!source->has_read_stubs) {
			plt_read(source->binary, &source->functions, &source->stubs);
			symbol_table_finish(&source->stubs);
			source->has_read_stubs = true;
		}
		mutex_unlock(&source->stubs_lock);
		symbol_table_resolve(&source->stubs, batch);
	}
	symbol_table_resolve(&source->functions, batch);
}

static void close_table(void *state)
{
	struct table_source *source = state;
	symbol_table_deinit(&source->functions);
	symbol_table_deinit(&source->stubs);
	elf_file_close(source->embedded);
	mutex_deinit(&source->stubs_lock);
	free(source);
}

static struct elf_file *open_minidebuginfo(struct image *image)
{
	const struct elf_file *binary = image->files.binary;
	const struct elf_section *section = binary ? elf_file_section(binary, ".gnu_debugdata") : NULL;
	if (!section)
		return NULL;
	struct error err;
	byte_vec bytes = {0};
	struct elf_file *embedded = NULL;
	if (decompress_xz(section->data, MAX_MINIDEBUGINFO_SIZE, &bytes, &err))
		embedded = elf_file_adopt(".gnu_debugdata", bytes.items, bytes.count, &err);
	else
		vec_free(&bytes);
	if (!embedded)
		image_set_problem(image, "%s has damaged MiniDebugInfo (%s)", binary->path, err.text);
	return embedded;
}

static bool read_table(const struct elf_file *file, uint32_t type, struct symbol_table *table)
{
	const struct elf_section *section = file ? elf_file_section_of_type(file, type) : NULL;
	size_t before = table->symbols.count;
	if (section)
		elf_symbols_read(file, section, table);
	return table->symbols.count > before;
}

/* One table of all: MiniDebugInfo, for one, leaves out what .dynsym has. */
static void add_symbol_tables(struct image *image)
{
	static const struct symbol_source_ops ops = {.resolve = resolve_table, .close = close_table};
	const struct elf_file *binary = image->files.binary;
	struct table_source *table = xcalloc(1, sizeof *table);
	table->binary = binary;
	mutex_init(&table->stubs_lock);
	struct symbol_source source = {&ops, table, "symtab", (binary ? binary : image->files.debug)->path, false};
	if (read_table(image->files.debug, SHT_SYMTAB, &table->functions)) {
		source.path = image->files.debug->path;
	} else if (!read_table(binary, SHT_SYMTAB, &table->functions)) {
		table->embedded = open_minidebuginfo(image);
		source.is_partial = !read_table(table->embedded, SHT_SYMTAB, &table->functions);
		source.name = source.is_partial ? "dynsym" : "minidebuginfo";
	}
	read_table(binary, SHT_DYNSYM, &table->functions);
	symbol_table_finish(&table->functions);
	vec_push(&image->sources, source);
}

void image_add_elf_sources(struct image *image)
{
	static image_opener *const best_first[] = {add_go_tables, add_dwarf, add_symbol_tables, add_go_touch_up};
	for (size_t i = 0; i < ARRAY_SIZE(best_first); i++)
		best_first[i](image);
}
