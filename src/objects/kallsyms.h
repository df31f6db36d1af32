/* The kernel's list of its symbols, as in /proc/kallsyms. */
#pragma once

#include "base/error.h"
#include "objects/symbol_table.h"

/* The kernel proper, or one of its modules. */
struct kallsyms_part {
	const char *module; /* "" for the kernel proper */
	struct symbol_table functions;
};

struct kallsyms {
	char *path;
	bool is_hidden;                     /* every address is zero */
	uint64_t text, stext, etext, edata; /* the symbols "_text" and so on, or 0 */
	VEC(struct kallsyms_part) parts;
	byte_vec content;
};

/* NULL if that part has no functions. */
struct symbol_table *kallsyms_functions(const struct kallsyms *kallsyms, const char *module);

/* Reads each file at most once. Threads may share it. */
struct kallsyms_files;
struct kallsyms_files *kallsyms_files_create(void);
void kallsyms_files_destroy(struct kallsyms_files *files);
/* Lives as long as `files`. NULL on failure. */
const struct kallsyms *kallsyms_files_get(struct kallsyms_files *files, const char *path, struct error *err);
