/* What an input's first bytes say. They decide how it is read, and whether it belongs with others. */
#pragma once

#include "readers/reader.h"

struct input_head {
	bool is_archive, is_seekable;
	const struct reader *reader; /* NULL if none takes it */
	struct recording_span span;  /* zeroed unless it may be part of a split recording */
};

/* Zeroes the head unless the path is of a regular file that can be read. False if it is one, but cannot. */
bool input_head_read(struct input_head *head, const char *path, struct error *err);
