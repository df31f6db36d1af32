/* The binaries whose code stacks are finished from. Each is opened once in a run, on first use, by any thread. */
#pragma once

#include <pthread.h>

#include "binaries/layout.h"
#include "objects/go/table.h"

struct code_file {
	uint32_t number;
	bool is_vdso;
	bool has_go_code;          /* also if its tables cannot be read */
	struct module_files files; /* `binary` is NULL if it was not found */
	segment_vec segments;
	struct cfi *cfi;     /* or NULL */
	struct go_table *go; /* or NULL */
};

static inline bool code_file_lacks_go_tables(const struct code_file *file)
{
	return file->has_go_code && !file->go;
}

struct code_files {
	struct file_search search;
	pthread_mutex_t lock;
	struct intern_table identities;
	VEC(struct code_file *) list;
};

/* Fails if a --binary cannot be read. `options` must outlive the files. Deinit in either case. */
bool code_files_init(struct code_files *files, const struct symbolize_options *options, struct error *err);
void code_files_deinit(struct code_files *files);
const struct code_file *code_files_open(struct code_files *files, const struct profile *profile,
					const struct module *module);

/* The instructions from a link address to the end of its segment; empty outside the code. */
struct cursor code_file_bytes(const struct code_file *file, uint64_t address);
/* The inverse of layout_address; NO_OFFSET outside the code. */
uint64_t code_file_offset(const struct code_file *file, uint64_t address);
