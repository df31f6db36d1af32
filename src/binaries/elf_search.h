/* Finds the files of a module, and refuses those of another build. docs/symbols.md lists the places. */
#pragma once

#include <stdatomic.h>

#include "objects/elf/elf_file.h"
#include "symbolize/symbolize.h"

enum named_kind { NAMED_ELF, NAMED_PE, NAMED_PDB };

/* A file from --binary. */
struct named_file {
	const char *path;
	enum named_kind kind;
	char *build_id;
	atomic_bool was_used;
};

/* Sets `kind` and `build_id`, for the caller to free. Fails for a file of no such kind. */
bool named_file_identify(struct named_file *named, struct error *err);

/* The places to look in. Threads may share it. */
struct file_search {
	const struct symbolize_options *options;
	struct named_file *named;        /* one for each of options->binaries */
	string_list folders;             /* from --symbol-path and the environment */
	string_list debug_roots;         /* /usr/lib/debug, also under --symfs */
	struct symbol_path *symbol_path; /* for Windows files */
	struct debuginfod *debuginfod;   /* or NULL */
	char *perf_cache;                /* or NULL */
};

/* Fails if a --binary cannot be read. `options` must outlive the search. Call file_search_deinit in either case. */
bool file_search_init(struct file_search *search, const struct symbolize_options *options, struct error *err);
void file_search_deinit(struct file_search *search);

struct file_request {
	const char *build_id;       /* "" if none was recorded */
	text_vec paths;             /* where the recording host had it */
	uint16_t machine;           /* or 0 */
	uint64_t inode, generation; /* of the recorded file, or 0 */
	int64_t recorded_nanos;
	bool is_generated; /* as in struct module */
	int32_t pid;       /* of a process that mapped it, or 0 */
	bool local_only;   /* ask no server */
	bool binary_only;  /* do not go on to look for debug data */
	bool named_only;   /* without a build id, take nothing but a --binary */
};

/* All but the paths and the choices. */
struct file_request file_request_for(const struct profile *profile, const struct module *module);

struct module_files {
	struct elf_file *binary; /* has the code and the true file offsets; or NULL */
	struct elf_file *debug;  /* has better symbols than `binary`; or NULL */
	enum module_match match;
	char *rejection;        /* why the first file that was there could not be used, or NULL */
	char *download_failure; /* or NULL */
};

void file_search_find(const struct file_search *search, const struct file_request *request, struct module_files *files);
void module_files_deinit(struct module_files *files);

/* The file of shared debug data (from dwz) that `from` refers to, or NULL. */
struct elf_file *file_search_supplement(const struct file_search *search, const struct elf_file *from, const char *path,
					const char *build_id);
/* Appends the paths at which perf's cache would keep the file `name` of that build. */
void file_search_cache_paths(const struct file_search *search, const char *build_id, const char *name,
			     string_list *paths);
