#include "objects/dwarf/sections.h"

#include <elf.h>

#include "base/decompress.h"
#include "base/os/parallel.h"
#include "objects/elf/relocate.h"

enum { COMPRESSION_ZLIB = 1, COMPRESSION_ZSTD = 2 }; /* older elf.h has no name for the second */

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
static const struct elf_section *find_section(const struct elf_file *file, const char *plain_name, const char *suffix)
{
	const char *stem = plain_name + 1;
	const struct elf_section *found = NULL;
	vec_each (section, &file->sections) {
		if (section->name[0] != '.' || !section->data.size)
			continue;
		const char *name = section->name + (section->name[1] == 'z' ? 2 : 1);
		if (text_starts_with(name, stem) && text_equal(name + strlen(stem), suffix))
			found = section;
	}
	return found;
}

static bool expand_standard(struct cursor in, bool is_64_bit, byte_vec *out, struct error *err)
{
	unsigned word_size = is_64_bit ? 8 : 4;
	uint32_t method = cursor_u32(&in);
	cursor_skip(&in, word_size - 4);
	uint64_t size = cursor_word(&in, word_size);
	cursor_skip(&in, word_size);
	if (in.failed)
		return error_set(err, ERR_CORRUPT, "the compression header is cut short");
	if (method == COMPRESSION_ZLIB)
		return decompress_zlib(in, size, out, err);
	if (method == COMPRESSION_ZSTD)
		return decompress_zstd(in, size, out, err);
	return error_set(err, ERR_UNSUPPORTED, "unknown compression method %u", method);
}

static bool expand_zdebug(struct cursor in, byte_vec *out, struct error *err)
{
	in.big_endian = true;
	cursor_skip(&in, strlen("ZLIB"));
	uint64_t size = cursor_u64(&in);
	return decompress_zlib(in, size, out, err);
}

struct expansion {
	const struct elf_file *file;
	const struct elf_section *stored[SECTION_COUNT];
	struct debug_sections *sections;
	bool needs_relocation;
	struct error errors[SECTION_COUNT];
};

static bool is_compressed(const struct elf_section *section)
{
	return section && ((section->flags & SHF_COMPRESSED) ||
			   (section->name[1] == 'z' && cursor_starts_with(section->data, "ZLIB", 4)));
}

static bool expand_section(const struct elf_file *file, const struct elf_section *stored, byte_vec *out,
			   struct error *err)
{
	bool ok = stored->flags & SHF_COMPRESSED ? expand_standard(stored->data, file->is_64_bit, out, err)
						 : expand_zdebug(stored->data, out, err);
	return ok || error_prefix(err, "%s: %s", file->path, stored->name);
}

bool debug_section_load(const struct elf_file *file, const char *name, struct cursor *data, byte_vec *expanded,
			struct error *err)
{
	const struct elf_section *stored = find_section(file, name, "");
	bool ok = !is_compressed(stored) || expand_section(file, stored, expanded, err);
	*data = stored && !is_compressed(stored) ? stored->data : cursor_over(expanded->items, expanded->count);
	return ok;
}

/* Gives a section that cannot be read in place, because it is compressed or must be relocated, memory of its own. */
static struct cursor copy_section(struct expansion *expansion, enum section_id id)
{
	const struct elf_section *stored = expansion->stored[id];
	byte_vec *copy = &expansion->sections->expanded[id];
	struct error *err = &expansion->errors[id];
	/* The largest section is put where it will lie in the image. */
	size_t start = id == SECTION_INFO ? ELF_IMAGE_HEADER_SIZE : 0;
	vec_reserve(copy, start);
	copy->count = start;
	if (!is_compressed(stored))
		vec_append(copy, stored->data.data, stored->data.size);
	else if (!expand_section(expansion->file, stored, copy, err))
		return cursor_over(NULL, 0);
	if (expansion->needs_relocation)
		relocate_section(expansion->file, stored, copy->items + start, copy->count - start, err);
	return cursor_over(copy->items + start, copy->count - start);
}

static void load_section(void *context, size_t id, unsigned worker)
{
	(void)worker;
	struct expansion *expansion = context;
	const struct elf_section *stored = expansion->stored[id];
	struct cursor data = stored ? stored->data : cursor_over(NULL, 0);
	if (stored && (is_compressed(stored) || expansion->needs_relocation))
		data = copy_section(expansion, (enum section_id)id);
	data.big_endian = expansion->file->bytes.big_endian;
	expansion->sections->data[id] = data;
}

bool debug_sections_from_elf(struct debug_sections *sections, const struct elf_file *file, const char *suffix,
			     unsigned jobs, struct error *err)
{
	*sections = (struct debug_sections){0};
	struct expansion expansion = {.file = file, .sections = sections};
	/* Split DWARF and dwz files call themselves relocatable too, but have no symbols to relocate by. */
	expansion.needs_relocation = file->type == ET_REL && !*suffix && elf_file_section_of_type(file, SHT_SYMTAB);
	unsigned compressed = 0;
	for (enum section_id id = 0; id < SECTION_COUNT; id++) {
		expansion.stored[id] = find_section(file, debug_section_name(id), suffix);
		compressed += is_compressed(expansion.stored[id]);
	}
	parallel_for(compressed ? MIN(jobs, compressed) : 1, SECTION_COUNT, load_section, &expansion);
	for (enum section_id id = 0; id < SECTION_COUNT; id++) {
		if (expansion.errors[id].kind != ERR_NONE) {
			*err = expansion.errors[id];
			return false;
		}
	}
	return true;
}

/* libdw only walks the entries. What their attributes refer to in other sections is read through cursors. */
void debug_sections_make_image(struct debug_sections *sections, const struct elf_file *file)
{
	struct elf_image_layout layout = {
		.is_64_bit = true, /* each unit states its own address size */
		.big_endian = sections->data[SECTION_INFO].big_endian,
		.sections = {{debug_section_name(SECTION_INFO), &sections->data[SECTION_INFO]},
			     {debug_section_name(SECTION_ABBREV), &sections->data[SECTION_ABBREV]}},
		.section_count = 2,
	};
	if (!file || !elf_image_map(&sections->image, &layout, file))
		elf_image_build(&sections->image, &layout, &sections->expanded[SECTION_INFO]);
}

void debug_sections_deinit(struct debug_sections *sections)
{
	elf_image_deinit(&sections->image);
	for (enum section_id id = 0; id < SECTION_COUNT; id++)
		vec_free(&sections->expanded[id]);
}
