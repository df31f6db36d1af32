#include "session/input_head.h"

#include "base/archive.h"

bool input_head_read(struct input_head *head, const char *path, struct error *err)
{
	*head = (struct input_head){0};
	if (text_equal(path, "-") || file_status_of(path).kind != FILE_REGULAR)
		return true;
	struct source *source = source_peek(path, err);
	if (!source)
		return false;
	struct error ignored;
	head->is_archive = archive_probe(source_head(source)) != NOT_AN_ARCHIVE;
	head->is_seekable = source->seekable;
	head->reader = reader_for(source, &ignored);
	if (!head->reader || !head->reader->span_of || !head->reader->span_of(source_head(source), &head->span))
		head->span = (struct recording_span){0};
	source_close(source);
	return true;
}
