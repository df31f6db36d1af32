#include "session/skipped_files.h"

#include "readers/redirection.h"

const char *skip_reason_text(enum skip_reason reason)
{
	switch (reason) {
	case SKIP_UNKNOWN_FORMAT:
		return "no recording or profile";
	case SKIP_DAMAGED:
		return "damaged";
	case SKIP_REDIRECTED:
		return REDIRECTION_DAMAGE " (use `-o FILE`)";
	case SKIP_ENCRYPTED:
		return "encrypted";
	case SKIP_PART_WITHOUT_HEADER:
		return "part of a recording whose file `data` is missing";
	case SKIP_NOT_REGULAR:
		return "not a regular file";
	case SKIP_SPECIAL_MEMBER:
		return "a link or a device in an archive";
	case SKIP_REPLACED_MEMBER:
		return "replaced by a later member of its name";
	case SKIP_HIDDEN:
		return "hidden";
	case SKIP_PACKED_COPY:
		return "a copy of another input, packed otherwise";
	case SKIP_TEXT_FOR_COMPILER:
		return "text, which lacks what a compiler needs";
	case SKIP_TEXT_BESIDE_RECORDING:
		return "text that may repeat a recording or profile beside it (name it to merge it)";
	case NOT_SKIPPED:
		break;
	}
	return NULL;
}

void skip_file(skipped_file_vec *skipped, struct warnings *warnings, const char *path, enum skip_reason reason)
{
	warning_add(warnings, "%s: skipped, as it is %s", path, skip_reason_text(reason));
	vec_push(skipped, (struct skipped_file){xstrdup(path), reason});
}

void skipped_files_deinit(skipped_file_vec *skipped)
{
	vec_each (file, skipped)
		free(file->path);
	vec_free(skipped);
}
