/* The files of folders and archives that are not read, and why. */
#pragma once

#include "base/vec.h"
#include "base/warnings.h"

enum skip_reason {
	NOT_SKIPPED,
	SKIP_UNKNOWN_FORMAT,
	SKIP_DAMAGED,
	SKIP_REDIRECTED,
	SKIP_ENCRYPTED,
	SKIP_PART_WITHOUT_HEADER,
	SKIP_NOT_REGULAR,
	SKIP_SPECIAL_MEMBER,
	SKIP_REPLACED_MEMBER,
	SKIP_HIDDEN,
	SKIP_PACKED_COPY,
	SKIP_TEXT_FOR_COMPILER,
	SKIP_TEXT_BESIDE_RECORDING,
};

struct skipped_file {
	char *path;
	enum skip_reason reason;
};

typedef VEC(struct skipped_file) skipped_file_vec;

/* Follows "it is". */
const char *skip_reason_text(enum skip_reason reason);

/* Notes the file, and warns of it. */
void skip_file(skipped_file_vec *skipped, struct warnings *warnings, const char *path, enum skip_reason reason);
void skipped_files_deinit(skipped_file_vec *skipped);
