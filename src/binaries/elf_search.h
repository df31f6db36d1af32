/*
 * Finds an ELF binary and its best debug file, and refuses those of another build.
 *
 * A recorded build id settles which files are right. Without one, the first binary found in a likely place is taken,
 * and its id then settles the debug file. The order is: the files that the user named, local places, the binary's
 * debug link, and servers. Unwinding needs only the binary, so a search may stop there; a later one for symbols goes
 * on from that point, and tries no place twice.
 */
#pragma once

#include "binaries/named_files.h"
#include "binaries/recorded_file.h"
#include "locate/locator.h"

/* What has been found. All of it lives until elf_search_deinit. */
struct elf_files {
	const struct elf_file *binary; /* has the code and the true file offsets; or NULL */
	const struct elf_file *debug;  /* has better symbols than `binary`; or NULL */
	enum module_match match;
	const char *rejection;        /* why a file that was there could not be used, or NULL */
	bool is_rejection_of_named;   /* that file is from --binary */
	const char *stale_debug_file; /* the path of one that is of another build, or NULL */
	const char *download_failure; /* or NULL */
};

struct elf_needs {
	bool only_binary;     /* do not go on to look for debug data */
	bool only_named;      /* without a build id, take nothing but a --binary */
	bool download_binary; /* these two allow asking servers */
	bool download_debug;
};

/* One binary's search, for one thread at a time. A zeroed one has not begun. */
struct elf_search {
	struct elf_files files;
	VEC(struct elf_file *) opened;
	VEC(struct elf_file *) withdrawn; /* taken and then refused; they may still be in use */
	string_list refused_paths;
	struct intern_table tried;
	string_list rejections, failures;
	bool has_guessed_id; /* then no more is looked for */
};

void elf_search_run(struct elf_search *state, const struct locator *locator, const named_file_vec *named,
		    const struct recorded_file *recorded, struct elf_needs needs);
/* Takes over a binary of the right build that no path leads to. */
void elf_search_adopt(struct elf_search *state, struct elf_file *binary, enum module_match match);
/* Gives up the binary, and takes over the reason. The next run looks for another. */
void elf_search_refuse(struct elf_search *state, char *reason);
void elf_search_deinit(struct elf_search *state);
