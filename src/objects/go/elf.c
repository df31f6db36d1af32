#include "objects/go/elf.h"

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

typedef VEC(struct go_region) region_vec;

static region_vec loaded_regions(const struct elf_file *file)
{
	region_vec regions = {0};
	uint64_t total = 0; /* bounds the search, should segments overlap */
	vec_each (segment, &file->segments) {
		struct cursor bytes = cursor_range(file->bytes, segment->offset, segment->file_size);
		if (segment->type != PT_LOAD || bytes.failed || total > file->bytes.size)
			continue;
		total += bytes.size;
		vec_push(&regions, (struct go_region){segment->address, bytes, segment->flags & PF_W});
	}
	return regions;
}

static bool covers(const region_vec *regions, const struct elf_section *section)
{
	vec_each (region, regions)
		if (section->address >= region->address &&
		    !cursor_range(region->bytes, section->address - region->address, section->data.size).failed)
			return true;
	return false;
}

struct go_table *go_table_open_elf(const struct elf_file *file, struct error *err)
{
	if (!elf_file_is_go(file) || elf_file_is_debug_only(file)) {
		error_set(err, ERR_NOT_FOUND, "%s has no Go tables", file->path);
		return NULL;
	}
	region_vec regions = loaded_regions(file);
	const struct elf_section *section = table_section(file);
	uint64_t address = section ? section->address : 0;
	struct go_table *table = go_table_open(regions.items, regions.count, address, err);
	const struct elf_section *module = either_section(file, ".go.module", ".noptrdata");
	if (!table && file->type == ET_DYN && file->is_64_bit && module && covers(&regions, module)) {
		/* Behind a region that covers it, the copy is searched, but the table never points into it. */
		AUTO_FREE uint8_t *copy = relocated_copy(file, module);
		struct cursor bytes = module->data;
		bytes.data = copy;
		vec_push(&regions, (struct go_region){module->address, bytes, true});
		table = go_table_open(regions.items, regions.count, address, err);
	}
	vec_free(&regions);
	if (table)
		return table;
	if (err->kind == ERR_NOT_FOUND)
		err->kind = ERR_UNSUPPORTED;
	error_prefix(err, "%s", file->path);
	return NULL;
}
