#include "objects/dwarf/elf_image.h"

#include "base/os/thread.h"

/* libdw reads the start of a value before it checks for the section's end, so some bytes must follow each section. */
enum { SLACK = 64 };
/* The null section and the section names come before those that hold data. */
enum { NAMES_INDEX = 1, FIRST_DATA_INDEX };

struct header_writer {
	byte_vec bytes;
	bool big_endian;
	unsigned word_size;
};

static void put(struct header_writer *out, uint64_t value, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		vec_push(&out->bytes, (uint8_t)(value >> 8 * (out->big_endian ? size - 1 - i : i)));
}

static void put_file_header(struct header_writer *out, const struct elf_image_layout *layout, size_t header_size,
			    size_t entry_size)
{
	const uint8_t identity[EI_NIDENT] = {ELFMAG0,
					     ELFMAG1,
					     ELFMAG2,
					     ELFMAG3,
					     layout->is_64_bit ? ELFCLASS64 : ELFCLASS32,
					     layout->big_endian ? ELFDATA2MSB : ELFDATA2LSB,
					     EV_CURRENT};
	vec_append(&out->bytes, identity, sizeof identity);
	put(out, ET_DYN, 2);
	put(out, layout->machine, 2);
	put(out, EV_CURRENT, 4);
	put(out, 0, out->word_size);           /* entry point */
	put(out, 0, out->word_size);           /* program headers */
	put(out, header_size, out->word_size); /* section headers */
	put(out, 0, 4);                        /* flags */
	put(out, header_size, 2);
	put(out, 0, 4); /* size and count of program headers */
	put(out, entry_size, 2);
	put(out, FIRST_DATA_INDEX + layout->section_count, 2);
	put(out, NAMES_INDEX, 2);
}

static void put_section_header(struct header_writer *out, size_t name, uint32_t type, uint64_t offset, uint64_t size)
{
	put(out, name, 4);
	put(out, type, 4);
	put(out, 0, out->word_size); /* flags */
	put(out, 0, out->word_size); /* address */
	put(out, offset, out->word_size);
	put(out, size, out->word_size);
	put(out, 0, 8);                             /* link and info */
	put(out, type != SHT_NULL, out->word_size); /* alignment */
	put(out, 0, out->word_size);                /* entry size */
}

/* The file header, the section table and the section names, for sections that lie at these offsets. */
static byte_vec make_headers(const struct elf_image_layout *layout, const size_t *offsets)
{
	static const char first_names[] = "\0.shstrtab";
	size_t header_size = layout->is_64_bit ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	size_t entry_size = layout->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	text_buffer names = {0};
	size_t name_offsets[ELF_IMAGE_MAX_SECTIONS];
	text_append_bytes(&names, first_names, sizeof first_names);
	for (size_t i = 0; i < layout->section_count; i++) {
		name_offsets[i] = names.count;
		text_append_bytes(&names, layout->sections[i].name, strlen(layout->sections[i].name) + 1);
	}
	struct header_writer out = {.big_endian = layout->big_endian, .word_size = layout->is_64_bit ? 8 : 4};
	put_file_header(&out, layout, header_size, entry_size);
	put_section_header(&out, 0, SHT_NULL, 0, 0);
	put_section_header(&out, 1, SHT_STRTAB, header_size + (FIRST_DATA_INDEX + layout->section_count) * entry_size,
			   names.count);
	for (size_t i = 0; i < layout->section_count; i++)
		put_section_header(&out, name_offsets[i], SHT_PROGBITS, offsets[i], layout->sections[i].data->size);
	vec_append(&out.bytes, names.items, names.count);
	vec_free(&names);
	return out.bytes;
}

static void point_sections(const struct elf_image *image, const struct elf_image_layout *layout, const size_t *offsets)
{
	for (size_t i = 0; i < layout->section_count; i++)
		layout->sections[i].data->data = image->bytes.data + offsets[i];
}

bool elf_image_map(struct elf_image *image, const struct elf_image_layout *layout, const struct object *object)
{
	const struct mapped_file *original = object->mapping;
	if (!original)
		return false;
	size_t offsets[ELF_IMAGE_MAX_SECTIONS];
	for (size_t i = 0; i < layout->section_count; i++) {
		const struct cursor *data = layout->sections[i].data;
		offsets[i] = (uintptr_t)data->data - (uintptr_t)original->data;
		if (offsets[i] < ELF_IMAGE_HEADER_SIZE || offsets[i] > original->size ||
		    data->size + SLACK > original->size - offsets[i])
			return false;
	}
	byte_vec headers = make_headers(layout, offsets);
	bool is_mapped = file_map_patched(object->path, &original->status, &headers, &image->mapping);
	vec_free(&headers);
	if (!is_mapped)
		return false;
	image->bytes = cursor_over(image->mapping.data, image->mapping.size);
	point_sections(image, layout, offsets);
	return true;
}

void elf_image_build(struct elf_image *image, const struct elf_image_layout *layout, byte_vec *first)
{
	size_t offsets[ELF_IMAGE_MAX_SECTIONS], size = ELF_IMAGE_HEADER_SIZE;
	for (size_t i = 0; i < layout->section_count; i++) {
		offsets[i] = size;
		size += layout->sections[i].data->size + SLACK;
	}
	bool has_first = first->count > 0;
	uint8_t *bytes = xreallocarray(first->items, size, 1);
	*first = (byte_vec){0};
	for (size_t i = 0; i < layout->section_count; i++) {
		const struct cursor *data = layout->sections[i].data;
		if (data->size && !(i == 0 && has_first))
			memcpy(bytes + offsets[i], data->data, data->size);
		memset(bytes + offsets[i] + data->size, 0, SLACK);
	}
	byte_vec headers = make_headers(layout, offsets);
	memset(bytes, 0, ELF_IMAGE_HEADER_SIZE);
	memcpy(bytes, headers.items, headers.count);
	vec_free(&headers);
	*image = (struct elf_image){.bytes = cursor_over(bytes, size), .copy = {bytes, size, size}};
	point_sections(image, layout, offsets);
}

void elf_image_deinit(struct elf_image *image)
{
	vec_free(&image->copy);
	file_unmap(&image->mapping);
	*image = (struct elf_image){0};
}

static void start_libelf(void)
{
	(void)elf_version(EV_CURRENT);
}

Elf *elf_begin_bytes(struct cursor bytes)
{
	static struct once once = ONCE_INITIALIZER;
	run_once(&once, start_libelf);
	return elf_memory((char *)bytes.data, bytes.size);
}
