#include "objects/elf/elf_object.h"

#include <elf.h>

#include "objects/elf/relocate.h"

/* The object has a section for each of the file's, in the same order. */
static bool relocate(const struct object *object, const struct object_section *section, uint8_t *content, size_t size,
		     struct error *err)
{
	const struct elf_file *file = object->file;
	return relocate_section(file, &file->sections.items[section - object->sections.items], content, size, err);
}

/* lld leaves the pointers of a position-independent program as zeros, and their values in its relocations. */
static uint8_t *copy_as_loaded(const struct object *object, const struct object_section *section)
{
	uint8_t *copy = memcpy(xmalloc(section->data.size + 1), section->data.data, section->data.size);
	const struct object_section *relocations = object_section(object, ".rela.dyn");
	if (!relocations)
		relocations = object_section(object, ".rela");
	struct cursor entries = relocations ? relocations->data : cursor_over(NULL, 0);
	uint32_t relative = object->machine == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
	while (cursor_left(&entries)) {
		uint64_t offset = cursor_u64(&entries) - section->address;
		uint64_t info = cursor_u64(&entries);
		const uint8_t *addend = cursor_take(&entries, 8);
		if (addend && info == relative && !cursor_range(section->data, offset, 8).failed)
			memcpy(copy + offset, addend, 8);
	}
	return copy;
}

static void add_sections(struct object *object, const struct elf_file *file)
{
	vec_each (stored, &file->sections) {
		struct object_section section = {.name = stored->name,
						 .address = stored->address,
						 .size = stored->size,
						 .data = stored->data,
						 .is_code = stored->flags & SHF_EXECINSTR,
						 .is_compressed = stored->flags & SHF_COMPRESSED};
		if (object->is_relocatable) {
			section.is_code &= text_equal(section.name, ".text");
			section.address = section.is_code ? RELOCATED_TEXT : 0;
		}
		vec_push(&object->sections, section);
	}
}

static void add_segments(struct object *object, const struct elf_file *file)
{
	uint64_t total = 0; /* bounds a search of them, should they overlap */
	vec_each (segment, &file->segments) {
		struct cursor bytes = cursor_range(file->bytes, segment->offset, segment->file_size);
		if (segment->type != PT_LOAD || bytes.failed || total > file->bytes.size)
			continue;
		total += bytes.size;
		vec_push(&object->segments, (struct object_segment){segment->address, bytes, segment->flags & PF_W});
	}
}

struct object *object_of_elf(const struct elf_file *file)
{
	struct object *object = xmalloc(sizeof *object);
	*object = (struct object){.format = OBJECT_ELF,
				  .path = file->path,
				  .build_id = file->build_id,
				  .bytes = file->bytes,
				  .mapping = file->mapping.size ? &file->mapping : NULL,
				  .machine = file->machine,
				  .is_64_bit = file->is_64_bit,
				  .is_debug_only = elf_file_is_debug_only(file),
				  .is_relocatable = file->type == ET_REL,
				  .file = (void *)file};
	/* Split DWARF and dwz files call themselves relocatable too, but have no symbols to relocate by. */
	if (object->is_relocatable && elf_file_section_of_type(file, SHT_SYMTAB))
		object->relocate = relocate;
	if (file->type == ET_DYN && file->is_64_bit)
		object->copy_as_loaded = copy_as_loaded;
	add_sections(object, file);
	add_segments(object, file);
	return object;
}

static void close_file(void *file)
{
	elf_file_close(file);
}

struct object *object_open_elf(const char *path, struct error *err)
{
	struct elf_file *file = elf_file_open(path, err);
	if (!file)
		return NULL;
	struct object *object = object_of_elf(file);
	object->close_file = close_file;
	return object;
}
