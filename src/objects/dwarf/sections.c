#include "objects/dwarf/sections.h"

#include "base/os/parallel.h"

static const char *debug_section_name(enum section_id id)
{
	static const char *const names[SECTION_COUNT] = {
		[SECTION_INFO] = ".debug_info",         [SECTION_LINE] = ".debug_line",
		[SECTION_STR] = ".debug_str",           [SECTION_ABBREV] = ".debug_abbrev",
		[SECTION_LINE_STR] = ".debug_line_str", [SECTION_STR_OFFSETS] = ".debug_str_offsets",
		[SECTION_ADDR] = ".debug_addr",         [SECTION_RANGES] = ".debug_ranges",
		[SECTION_RNGLISTS] = ".debug_rnglists",
	};
	return names[id];
}

/* The last of that name: in a .dwo, gcc puts a section for each type unit before the compile unit's. */
static const struct object_section *find_section(const struct object *object, const char *plain_name,
						 const char *suffix)
{
	const char *stem = plain_name + 1;
	const struct object_section *found = NULL;
	vec_each (section, &object->sections) {
		if (section->name[0] != '.' || !section->data.size)
			continue;
		const char *name = section->name + (section->name[1] == 'z' ? 2 : 1);
		if (text_starts_with(name, stem) && text_equal(name + strlen(stem), suffix))
			found = section;
	}
	return found;
}

bool debug_section_load(const struct object *object, const char *name, struct cursor *data, byte_vec *copy,
			struct error *err)
{
	const struct object_section *stored = find_section(object, name, "");
	if (stored && !object_section_is_compressed(stored)) {
		*data = stored->data;
		return true;
	}
	bool ok = !stored || object_section_decompress(object, stored, copy, err);
	*data = cursor_over(copy->items, copy->count);
	return ok;
}

struct section_loader {
	const struct object *object;
	const struct object_section *stored[SECTION_COUNT];
	struct debug_sections *sections;
	bool needs_relocation;
	struct error errors[SECTION_COUNT];
};

/* Gives a section that cannot be read in place, because it is compressed or must be relocated, memory of its own. */
static struct cursor copy_section(struct section_loader *loader, enum section_id id)
{
	const struct object_section *stored = loader->stored[id];
	byte_vec *copy = &loader->sections->copies[id];
	struct error *err = &loader->errors[id];
	/* The largest section is put where it will lie in the image. */
	size_t start = id == SECTION_INFO ? ELF_IMAGE_HEADER_SIZE : 0;
	if (copy->count)
		return cursor_over(copy->items + start, copy->count - start);
	vec_reserve(copy, start);
	copy->count = start;
	if (!object_section_is_compressed(stored))
		vec_append(copy, stored->data.data, stored->data.size);
	else if (!object_section_decompress(loader->object, stored, copy, err))
		return cursor_over(NULL, 0);
	if (loader->needs_relocation)
		loader->object->relocate(loader->object, stored, copy->items + start, copy->count - start, err);
	return cursor_over(copy->items + start, copy->count - start);
}

static void load_section(void *context, size_t id, unsigned worker)
{
	(void)worker;
	struct section_loader *loader = context;
	const struct object_section *stored = loader->stored[id];
	struct cursor data = stored ? stored->data : cursor_over(NULL, 0);
	if (stored && (object_section_is_compressed(stored) || loader->needs_relocation))
		data = copy_section(loader, (enum section_id)id);
	data.big_endian = loader->object->bytes.big_endian;
	loader->sections->data[id] = data;
}

bool debug_sections_load(struct debug_sections *sections, const struct object *object, const char *suffix,
			 unsigned jobs, struct error *err)
{
	struct section_loader loader = {
		.object = object, .sections = sections, .needs_relocation = object->relocate && !*suffix};
	unsigned compressed = 0;
	for (enum section_id id = 0; id < SECTION_COUNT; id++) {
		loader.stored[id] = find_section(object, debug_section_name(id), suffix);
		compressed += loader.stored[id] && object_section_is_compressed(loader.stored[id]);
	}
	parallel_for(compressed ? MIN(jobs, compressed) : 1, SECTION_COUNT, load_section, &loader);
	for (enum section_id id = 0; id < SECTION_COUNT; id++) {
		if (loader.errors[id].kind != ERR_NONE) {
			*err = loader.errors[id];
			return false;
		}
	}
	return true;
}

/* libdw only walks the entries. What their attributes refer to in other sections is read through cursors. */
void debug_sections_make_image(struct debug_sections *sections, const struct object *object)
{
	struct elf_image_layout layout = {
		.is_64_bit = true, /* each unit states its own address size */
		.big_endian = sections->data[SECTION_INFO].big_endian,
		.sections = {{debug_section_name(SECTION_INFO), &sections->data[SECTION_INFO]},
			     {debug_section_name(SECTION_ABBREV), &sections->data[SECTION_ABBREV]}},
		.section_count = 2,
	};
	if (!object || !elf_image_map(&sections->image, &layout, object))
		elf_image_build(&sections->image, &layout, &sections->copies[SECTION_INFO]);
}

void debug_sections_deinit(struct debug_sections *sections)
{
	elf_image_deinit(&sections->image);
	for (enum section_id id = 0; id < SECTION_COUNT; id++)
		vec_free(&sections->copies[id]);
}
