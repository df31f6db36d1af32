/*
 * The one set of binaries of a run. Whoever needs a module's files asks here, so the unwinder and the symbolizer share
 * one search and one open file, and agree on whether it is the right one.
 *
 * A binary is known by its recorded path, inode and build id, and without an id by all else that was recorded.
 * It is searched for on first use, by any thread, and closed once it has served the symbolizer, or with the set.
 */
#pragma once

#include "binaries/code.h"
#include "binaries/elf_search.h"
#include "binaries/read_ahead.h"
#include "binaries/symbol_archives.h"
#include "binaries/windows_search.h"
#include "objects/kallsyms.h"

struct binaries_settings {
	text_vec named;       /* --binary */
	const char *kallsyms; /* or NULL */
	struct locate_settings places;
	bool skips_debug_downloads;
	bool names_operands; /* `named` came from no option, so errors name none */
};

/* NULL if a file or folder that the user named cannot be read. The settings' strings must outlive the set. */
struct binaries *binaries_create(const struct binaries_settings *settings, struct error *err);
/* Takes NULL too. */
void binaries_destroy(struct binaries *binaries);

/* Before the input in that folder is read. */
void binaries_add_input_folder(struct binaries *binaries, const char *folder);
/* A perf map or a jitdump, for the caller to free; or NULL. `beside` is the recording's folder, or NULL. */
char *binaries_find_jit_file(const struct binaries *binaries, const char *recorded, const char *beside);

/* As embedded_libraries_place. */
const char *binaries_place_mapping(const struct binaries *binaries, const char *path, uint64_t offset, uint64_t size,
				   uint64_t *start);

/* As embedded_libraries_may_guess. */
bool binaries_placing_depends_on_order(const struct binaries *binaries);

/* As embedded_split_modules, for a finished profile that was read. */
void binaries_split_zip_modules(const struct binaries *binaries, struct profile *profile);

/* Its unpacker serves the inputs too. Not to be changed while any search is under way. */
struct symbol_archives *binaries_archives(struct binaries *binaries);
const named_file_vec *binaries_named(const struct binaries *binaries);
const struct locator *binaries_locator(const struct binaries *binaries);
struct read_ahead *binaries_read_ahead(const struct binaries *binaries);
/* The file of --kallsyms, or NULL. */
const char *binaries_named_kallsyms(const struct binaries *binaries);
/* Each file is read once. NULL if it cannot be. */
const struct kallsyms *binaries_kallsyms(struct binaries *binaries, const char *path);

/*
 * How many searches to run side by side, ahead of their use; 0 without servers. They mostly wait, so this does not
 * depend on the number of jobs.
 */
unsigned binaries_searches_at_once(const struct binaries *binaries);

/* What unwinding needs of a module. Its `elf` is NULL if it was not found. Valid until binaries_end_unwinding. */
const struct binary_code *binaries_code(struct binaries *binaries, const struct profile *profile,
					const struct module *module);
/* Whether that was asked for, and not found. Not while other threads use the set. */
bool binaries_lacked_code(struct binaries *binaries, const struct profile *profile, const struct module *module);
/* Whether that would need no search. */
bool binaries_have_code(struct binaries *binaries, const struct profile *profile, const struct module *module);
/* Frees the memory that unwinding took. The files stay open for the symbolizer. */
void binaries_end_unwinding(struct binaries *binaries);

/*
 * The module's binary, without searching for it. Its files stay open until each holder has released it. Not while other
 * threads use the set.
 */
struct binary *binaries_hold(struct binaries *binaries, const struct profile *profile, const struct module *module);
void binary_release(struct binary *binary);

/* Any thread may call these. They search as far as has not been done. `paths` are all where the build was seen. */
struct elf_files binary_find_elf(struct binary *binary, const struct profile *profile, const struct module *module,
				 const text_vec *paths, struct elf_needs needs);
const struct windows_files *binary_find_windows(struct binary *binary, const struct profile *profile,
						const struct module *module, const text_vec *paths);
/* After that found a PDB and no image: the image that belongs to it, for the caller to close; or NULL. */
struct pe_file *binary_find_image_of_pdb(struct binary *binary, const struct profile *profile,
					 const struct module *module, const text_vec *paths);
