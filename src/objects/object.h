/*
 * The files under src/objects parse bytes. They search for nothing, and know nothing of profiles.
 *
 * An object is what ELF files and Windows images have in common: named sections, and segments that are loaded at link
 * addresses. DWARF, Go's tables and the unwinder read these, whichever format held them. elf_object.h and pe_object.h
 * make one. It is read-only, so threads may share it.
 */
#pragma once

#include "base/os/file.h"

struct object_section {
	const char *name;
	uint64_t address, size; /* in memory */
	struct cursor data;     /* as stored; empty if the file has no content for it */
	bool is_code;
	bool is_compressed; /* `data` opens with ELF's compression header */
};

/* Part of a program as it is loaded. */
struct object_segment {
	uint64_t address;
	struct cursor bytes; /* in the program's byte order */
	bool is_writable;
};

enum object_format { OBJECT_ELF, OBJECT_PE };

struct object {
	enum object_format format;
	const char *path, *build_id;
	struct cursor bytes;
	const struct mapped_file *mapping; /* or NULL, if `bytes` are not a file's as stored */
	uint16_t machine;                  /* ELF's number for it */
	bool is_64_bit;
	bool is_debug_only;  /* it has a binary's addresses, but not its code */
	bool is_relocatable; /* such as a kernel module: only its .text has an address, and that is made up */
	VEC(struct object_section) sections;
	VEC(struct object_segment) segments;

	/* The format's own. A function is NULL where the file needs none. */
	void *file;
	/* Applies the linker's relocations to `content`, a section's decompressed bytes. */
	bool (*relocate)(const struct object *object, const struct object_section *section, uint8_t *content,
			 size_t size, struct error *err);
	/* A copy of a section, for the caller to free, with the pointers that the loader would fill in. */
	uint8_t *(*copy_as_loaded)(const struct object *object, const struct object_section *section);
	void (*close_file)(void *file);
};

/* Takes NULL too. */
void object_close(struct object *object);

/* The first section of that name that has content, or NULL. */
const struct object_section *object_section(const struct object *object, const char *name);
/* What is loaded from `address` to the end of its segment; failed if nothing is. */
struct cursor object_bytes_at(const struct object *object, uint64_t address);
/* Whether it is compressed in ELF's way, or as GNU's older .zdebug sections are. */
bool object_section_is_compressed(const struct object_section *section);
/* Appends the content of a compressed section to `out`. */
bool object_section_decompress(const struct object *object, const struct object_section *section, byte_vec *out,
			       struct error *err);
