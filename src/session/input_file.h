/* One input, as found among the user's files, folders, archives and lists. */
#pragma once

#include "base/source.h"
#include "session/input_head.h"
#include "session/skipped_files.h"

struct input_file {
	char *path;
	struct input_head head;
	char *io_error;  /* from an early look, or NULL; the input fails with it at its turn */
	uint64_t weight; /* a whole number; see input_list.weight_scale */
	bool is_from_folder;
	uint32_t named;         /* counts the paths that the user gave, up to the one that led here */
	bool is_linked;         /* reached through a symbolic link that lies in a folder */
	string_list companions; /* the other files of a split recording */
	struct source *source;  /* of a pipe, which was opened to see whether it brings an archive; or NULL */
	/* Of an archive's member: the outermost archive as it was named, and both together with no link in the path. */
	char *archive, *real_path;
	enum skip_reason why_skip_text; /* if it turns out to be text */
	bool is_damaged;                /* or its archive is */
};

/*
 * Damage is left to the reader. An I/O error may have passed by then, and the file would be skipped, counted twice, or
 * read apart from those that it belongs with.
 */
static inline void input_file_keep_io_error(struct input_file *file, const struct error *err)
{
	if (err->kind == ERR_IO && !file->io_error)
		file->io_error = xstrdup(err->text);
}
