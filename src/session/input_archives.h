/* What an archive among the inputs holds, with those nested in it: further inputs, symbols, and files of no use. */
#pragma once

#include "binaries/symbol_archives.h"
#include "session/skipped_files.h"

/* A member that is an input, or of which the user should hear that it is not. */
struct archive_item {
	char *path;
	enum skip_reason why_skipped;
};

struct input_archive {
	/* A zip file, 7-Zip file or cabinet with .etl members is itself an input, as ETW's reader knows such bundles.
	 */
	bool is_bundle;
	bool has_inputs, has_symbols;
	const char *damage; /* the first, or NULL */
	VEC(struct archive_item) items;
};

/* For one whose content does not tell, such as the empty file of a recorder that failed. */
bool member_is_named_as_recording(const char *path);

/* Fills a zeroed result, which needs deinit also on failure. ERR_NOT_FOUND means that the archive is encrypted. */
bool input_archive_open(struct input_archive *archive, struct unpacker *unpacker, struct source *source,
			struct error *err);
void input_archive_deinit(struct input_archive *archive);
