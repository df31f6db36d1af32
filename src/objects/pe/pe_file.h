/* A Windows executable or library, checked once and then safe for threads to share. */
#pragma once

#include "base/arena.h"
#include "base/os/file.h"

struct pe_section {
	const char *name; /* long names resolved */
	uint32_t rva, virtual_size, flags;
	struct cursor data; /* no longer than `virtual_size` */
};

enum { PE_SECTION_EXECUTE = 0x20000000 };

struct pe_directory {
	uint32_t rva, size;
};

struct pe_file {
	char *path;
	struct mapped_file mapping;
	uint16_t machine; /* ELF's number for it, or 0 */
	bool is_64_bit;
	uint64_t preferred_base;
	uint32_t image_size, timestamp, checksum;
	char *build_id; /* from its RSDS record, as build_id_of_pdb gives it; "" if it has none */
	char *pdb_path; /* as the linker wrote it; "" if it has none */
	bool has_portable_pdb;
	VEC(struct pe_section) sections;
	struct pe_directory exports, imports, exceptions;
	struct cursor symbols, strings; /* COFF's; empty in most images */
	struct arena names;
};

bool pe_probe(struct cursor head);
/* NULL on failure: ERR_NOT_FOUND for a missing file, ERR_UNSUPPORTED for one that is not PE. */
struct pe_file *pe_file_open(const char *path, struct error *err);
/* Takes NULL too. */
void pe_file_close(struct pe_file *file);

/* The section whose stored bytes hold `rva`, or NULL. */
const struct pe_section *pe_file_section_at(const struct pe_file *file, uint32_t rva);
/* From `rva` to the end of its section; failed if there is none. */
struct cursor pe_file_bytes_at(const struct pe_file *file, uint32_t rva);
