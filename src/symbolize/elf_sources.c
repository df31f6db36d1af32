/* The sources of symbols in a module's ELF files. */
#include <elf.h>

#include "base/expand.h"
#include "base/parallel.h"
#include "symbolize/dwarf/dwarf.h"
#include "symbolize/elf_symbols.h"
#include "symbolize/image.h"
#include "symbolize/plt.h"

enum { MAX_MINIDEBUGINFO_SIZE = 256 << 20 };

static void resolve_dwarf(void *state, struct frame_batch *batch)
{
	dwarf_source_resolve(state, batch);
}

static const char *dwarf_problem(const void *state)
{
	return dwarf_source_problem(state);
}

static void close_dwarf(void *state)
{
	dwarf_source_close(state);
}

static struct elf_file *open_supplement(void *context, const struct elf_file *from, const char *path,
					const char *build_id)
{
	const struct image *image = context;
	return file_search_supplement(&image->context->search, from, path, build_id);
}

static void add_dwarf(struct image *image)
{
	static const struct symbol_source_ops ops = {resolve_dwarf, dwarf_problem, close_dwarf};
	const struct elf_file *binary = image->files.binary;
	const struct elf_file *file = image->files.debug ? image->files.debug : binary;
	/* The DWARF of a relocatable file is wrong until it has been relocated. */
	if (image->context->options->host_names_only || file->type == ET_REL || !dwarf_source_present(file))
		return;
	struct dwarf_search search = {.open_supplement = open_supplement,
				      .context = image,
				      .folders = image->context->dwarf_folders,
				      .binary_path = (binary ? binary : file)->path};
	struct error err;
	struct dwarf_source *source = dwarf_source_open(file, &search, image->context->options->jobs, &err);
	if (source)
		vec_push(&image->sources, (struct symbol_source){&ops, source, "dwarf", file->path, false});
	else
		image_set_problem(image, "%s", err.text);
}

struct table_source {
	struct symbol_table functions, stubs;
	struct elf_file *embedded; /* MiniDebugInfo */
	/* Stubs are seldom hit, and reading them means reading every relocation. */
	const struct elf_file *binary;
	pthread_mutex_t stubs_lock;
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
		pthread_mutex_lock(&source->stubs_lock);
		if (!source->has_read_stubs) {
			plt_read(source->binary, &source->functions, &source->stubs);
			symbol_table_finish(&source->stubs);
			source->has_read_stubs = true;
		}
		pthread_mutex_unlock(&source->stubs_lock);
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
	pthread_mutex_destroy(&source->stubs_lock);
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
	if (expand_xz(section->data, MAX_MINIDEBUGINFO_SIZE, &bytes, &err))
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
	pthread_mutex_init(&table->stubs_lock, NULL);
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
	static image_opener *const best_first[] = {add_dwarf, add_symbol_tables};
	for (size_t i = 0; i < ARRAY_SIZE(best_first); i++)
		best_first[i](image);
}
