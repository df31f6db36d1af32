/* What unwinding needs of a binary: its instructions, and its descriptions of frames. Threads may share one. */
#pragma once

#include "binaries/layout.h"
#include "binaries/windows_search.h"
#include "objects/go/table.h"

struct binary_code {
	uint32_t number; /* tells it from the run's other binaries */
	bool is_vdso;
	bool has_go_code;           /* also if its tables cannot be read */
	const struct elf_file *elf; /* NULL if it was not found; then all that follows is empty */
	struct object *object;
	segment_vec segments;
	struct cfi *cfi;     /* or NULL */
	struct go_table *go; /* or NULL */
	/* In place of `elf` and `object`, for a 32-bit Windows image, whose addresses are RVAs; else zeroed. */
	struct windows_files x86;
};

static inline bool binary_code_was_found(const struct binary_code *code)
{
	return code->elf || code->x86.image;
}

static inline bool binary_code_lacks_go_tables(const struct binary_code *code)
{
	return code->has_go_code && !code->go;
}

/* The instructions from a link address to the end of its segment; empty outside the code. */
struct cursor binary_code_bytes(const struct binary_code *code, uint64_t address);
/* The inverse of layout_address; NO_OFFSET outside the code. */
uint64_t binary_code_offset(const struct binary_code *code, uint64_t address);

/* Gives back the memory of the pages that were read, so that it does not add up over many binaries. */
void binary_code_release_pages(const struct binary_code *code);

/* For the owner of the files, in this order. `elf` must outlive the code; `debug` may be NULL. */
struct binary_code *binary_code_create(uint32_t number, bool is_vdso);
void binary_code_open(struct binary_code *code, const struct module *module, const struct elf_file *elf);
bool binary_code_needs_debug_file(const struct binary_code *code);
void binary_code_open_cfi(struct binary_code *code, const struct elf_file *debug);
/* After `x86` has been searched for, with that search's result. */
void binary_code_open_x86(struct binary_code *code, bool was_found);
/* Takes NULL too. */
void binary_code_destroy(struct binary_code *code);
