/* The lines of a UTF-8 text, one at a time, so that memory does not grow with its length. */
#pragma once

#include "base/text.h"
#include "readers/reader.h"

struct lines {
	struct source *source; /* NULL if only a head is looked at */
	const struct read_request *request;
	struct error *err;
	byte_vec window;
	size_t position; /* in the window */
	uint64_t offset; /* of the window's end */
	bool is_exhausted, failed;

	text_buffer current;
	uint64_t number;
	bool is_unterminated; /* the current line is the last, and has no line end */
	uint64_t skipped, first_skipped;
};

struct lines lines_of_source(struct source *source, const struct read_request *request, struct error *err);
/* For a probe. A line that the head cuts off is left out, and a head with a NUL has no lines. */
struct lines lines_of_head(struct cursor head);
/* A copy of about the first `size` bytes of `lines`, of which none has been taken yet. */
struct lines lines_ahead(struct lines *lines, size_t size);
void lines_deinit(struct lines *lines);

/* Without a byte order mark and the blanks at its end; the caller may change it. NULL at the end or on failure. */
char *lines_next(struct lines *lines);
/* Notes `count` lines that were not understood, from line `first` on. */
void lines_skip(struct lines *lines, uint64_t first, uint64_t count);
/* Ends the reading with an error about the current line. Returns false. */
bool lines_fail(struct lines *lines, const char *format, ...) PRINTF_LIKE(2);
/* Warns of skipped lines and of a stream that ended early, which both make the input damaged. */
void lines_report_losses(const struct lines *lines, const char *format_name, struct read_result *result);
