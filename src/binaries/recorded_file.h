/* What a recording says of an ELF file, and the verdict on whether a file at hand is that one. */
#pragma once

#include "objects/elf/elf_file.h"
#include "profile/profile.h"

struct recorded_file {
	const char *build_id; /* "" if none was recorded */
	text_vec paths;       /* where the recording host had it */
	uint16_t machine;     /* or 0 */
	struct host_hints host;
};

/* Whether what is at `path` now has taken the place of the recorded file. Only for a file without a build id. */
bool recorded_file_was_replaced(const struct host_hints *host, const char *path);
/* Whether `path` leads to the very inode that was recorded. */
bool recorded_file_has_inode(const struct host_hints *host, const char *path);
/*
 * Why `file` cannot be the recorded one, for the caller to free; NULL if it may be. `build_id` is the recorded one, or
 * that of a file which was taken for it. The user vouches for a file that `is_named`.
 */
char *recorded_file_mismatch(const struct recorded_file *recorded, const char *build_id, const struct elf_file *file,
			     bool is_named);

bool is_elf_file_of_build(const char *path, const char *build_id);
