/*
 * A file being written. A regular file is replaced atomically, so a failure leaves the old one whole. One that cannot
 * be renamed over is overwritten once the new content is whole.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct output {
	char *name; /* for messages */
	char *final_path, *temporary_path;
	void *tracked_path; /* the temporary one, in the system's form */
	int descriptor;
	bool may_overwrite, is_shared;
};

/* "-" is standard output. With `in_place`, a regular file too is truncated and written where it is. */
bool output_open(struct output *output, const char *path, bool in_place, struct error *err);
/* For a file that other processes may have mapped, as in a cache: it is never overwritten. */
bool output_open_shared(struct output *output, const char *path, struct error *err);
bool output_write(struct output *output, const void *data, size_t size, struct error *err);
/* One of these three must follow a successful output_open. */
bool output_commit(struct output *output, struct error *err);
/* As output_commit, to another path in the same folder. */
bool output_commit_as(struct output *output, const char *path, struct error *err);
void output_discard(struct output *output);

/* All of the above for content that is at hand. */
bool output_write_file(const char *path, const void *data, size_t size, struct error *err);
