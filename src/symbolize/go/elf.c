#include "symbolize/go/elf.h"

#include <elf.h>

static const struct elf_section *either_section(const struct elf_file *file, const char *name, const char *other)
{
	const struct elf_section *section = elf_file_section(file, name);
	return section ? section : elf_file_section(file, other);
}

/* Before Go 1.26, an external linker merges the tables of a PIE into another section. */
static const struct elf_section *table_section(const struct elf_file *file)
{
	return either_section(file, ".gopclntab", ".data.rel.ro.gopclntab");
}

bool elf_file_is_go(const struct elf_file *file)
{
	return table_section(file) || either_section(file, ".note.go.buildid", ".go.buildinfo");
}

/* A copy of the section, to be freed, with the pointers filled in that lld leaves to the loader. */
static uint8_t *relocated_copy(const struct elf_file *file, const struct elf_section *section)
{
	uint8_t *copy = memcpy(xmalloc(section->data.size + 1), section->data.data, section->data.size);
	const struct elf_section *relocations = either_section(file, ".rela.dyn", ".rela");
	struct cursor entries = relocations ? relocations->data : cursor_over(NULL, 0);
	uint32_t relative = file->machine == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
	while (cursor_left(&entries)) {
		uint64_t offset = cursor_u64(&entries) - section->address;
		uint64_t info = cursor_u64(&entries);
		const uint8_t *addend = cursor_take(&entries, 8);
		if (addend && info == relative && !cursor_range(section->data, offset, 8).failed)
			memcpy(copy + offset, addend, 8);
	}
	return copy;
}

struct go_table *go_table_open_elf(const struct elf_file *file, struct error *err)
{
	if (!elf_file_is_go(file) || elf_file_is_debug_only(file)) {
		error_set(err, ERR_NOT_FOUND, "%s has no Go tables", file->path);
		return NULL;
	}
	VEC(struct go_region) regions = {0};
	uint64_t total = 0; /* bounds the search, should segments overlap */
	vec_each (segment, &file->segments) {
		struct cursor bytes = cursor_range(file->bytes, segment->offset, segment->file_size);
		if (segment->type != PT_LOAD || bytes.failed || total > file->bytes.size)
			continue;
		total += bytes.size;
		vec_push(&regions, (struct go_region){segment->address, bytes, segment->flags & PF_W});
	}
	/* The copy comes last, so that it serves only the search for the module, and the table does not point into it.
	 */
	const struct elf_section *module = either_section(file, ".go.module", ".noptrdata");
	AUTO_FREE uint8_t *copy = NULL;
	const struct elf_section *section = table_section(file);
	uint64_t address = section ? section->address : 0;
	struct go_table *table = go_table_open(regions.items, regions.count, address, err);
	bool is_loaded = false;
	vec_each (region, &regions)
		is_loaded |= module && module->address >= region->address &&
			     !cursor_range(region->bytes, module->address - region->address, module->data.size).failed;
	if (!table && is_loaded && file->type == ET_DYN && file->is_64_bit) {
		struct cursor bytes = module->data;
		bytes.data = copy = relocated_copy(file, module);
		vec_push(&regions, (struct go_region){module->address, bytes, true});
		table = go_table_open(regions.items, regions.count, address, err);
	}
	vec_free(&regions);
	if (!table && err->kind == ERR_NOT_FOUND)
		err->kind = ERR_UNSUPPORTED;
	if (!table)
		error_prefix(err, "%s", file->path);
	return table;
}
