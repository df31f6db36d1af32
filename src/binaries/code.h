/* The binaries whose code stacks are finished from. Each is opened once in a run, on first use, by any thread. */
#pragma once

#include "base/os/thread.h"
#include "binaries/layout.h"
#include "objects/go/table.h"

struct binary_code {
	uint32_t number;
	bool is_vdso;
	bool has_go_code;           /* also if its tables cannot be read */
	const struct elf_file *elf; /* NULL if it was not found */
	struct module_files files;  /* `binary` is NULL if it was not found */
	segment_vec segments;
	struct cfi *cfi;     /* or NULL */
	struct go_table *go; /* or NULL */
};

static inline bool binary_code_lacks_go_tables(const struct binary_code *file)
{
	return file->has_go_code && !file->go;
}

struct code_files {
	struct file_search search;
	struct mutex lock;
	struct intern_table identities;
	VEC(struct binary_code *) list;
};

/* Fails if a --binary cannot be read. `options` must outlive the files. Deinit in either case. */
bool code_files_init(struct code_files *files, const struct symbolize_options *options, struct error *err);
void code_files_deinit(struct code_files *files);
const struct binary_code *code_files_open(struct code_files *files, const struct profile *profile,
					  const struct module *module);

/* The instructions from a link address to the end of its segment; empty outside the code. */
struct cursor binary_code_bytes(const struct binary_code *file, uint64_t address);
/* The inverse of layout_address; NO_OFFSET outside the code. */
uint64_t binary_code_offset(const struct binary_code *file, uint64_t address);
