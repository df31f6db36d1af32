/*
 * libdw reads only ELF files, and the real one does not suit it: it would decompress every section once per thread,
 * fail on zstd, and open whatever paths the DWARF names. So it gets a well-formed ELF file in memory, made of just
 * the sections that it is to read.
 */
#pragma once

#include <libelf.h>

#include "objects/object.h"

enum { ELF_IMAGE_MAX_SECTIONS = 2, ELF_IMAGE_HEADER_SIZE = 384 };

/* Read-only once it is made, so threads may share it. A zeroed one is empty. */
struct elf_image {
	struct cursor bytes;
	byte_vec copy;
	struct mapped_file mapping;
};

struct elf_image_section {
	const char *name;
	struct cursor *data; /* is pointed at its place in the image */
};

struct elf_image_layout {
	bool is_64_bit, big_endian;
	uint16_t machine;
	struct elf_image_section sections[ELF_IMAGE_MAX_SECTIONS];
	size_t section_count;
};

/*
 * Lays new headers over a second mapping of `object`, so that a large section costs only the pages that are read.
 * False, with nothing changed, unless all the sections are stored in that file as they are.
 */
bool elf_image_map(struct elf_image *image, const struct elf_image_layout *layout, const struct object *object);
/*
 * Copies the sections into an image. `first` is empty, or else holds ELF_IMAGE_HEADER_SIZE spare bytes and then the
 * first section; it is taken over, to save that copy.
 */
void elf_image_build(struct elf_image *image, const struct elf_image_layout *layout, byte_vec *first);
void elf_image_deinit(struct elf_image *image);

/* A libelf handle on any ELF file in memory, for one thread; or NULL. The bytes must outlive it. */
Elf *elf_begin_bytes(struct cursor bytes);
