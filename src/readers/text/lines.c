#include "readers/text/lines.h"

#include <inttypes.h>

enum { READ_SIZE = 1 << 16, MAX_LINE_MIB = 64, LONGEST_ENDING = 32 };

struct lines lines_of_source(struct source *source, const struct read_request *request, struct error *err)
{
	return (struct lines){.source = source, .request = request, .err = err};
}

/* If more text follows, the last line is not whole and is left out. */
static struct lines lines_of_copy(const uint8_t *data, size_t size, bool has_more)
{
	struct lines lines = {.is_exhausted = true};
	while (has_more && size && data[size - 1] != '\n' && data[size - 1] != '\r')
		size--;
	vec_append(&lines.window, data, size);
	return lines;
}

struct lines lines_of_head(struct cursor head)
{
	size_t size = memchr(head.data, 0, head.size) ? 0 : head.size;
	return lines_of_copy(head.data, size, size == SOURCE_HEAD_SIZE);
}

void lines_deinit(struct lines *lines)
{
	vec_free(&lines->window);
	vec_free(&lines->current);
}

bool lines_fail(struct lines *lines, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = text_vformat(format, args);
	va_end(args);
	if (lines->source && !lines->failed)
		error_set(lines->err, ERR_UNSUPPORTED, "%s: line %" PRIu64 ": %s", lines->source->name, lines->number,
			  text);
	lines->failed = true;
	return false;
}

/* Reads as much again as is held, so that a long line is not searched over and over. */
static void refill(struct lines *lines)
{
	size_t held = lines->window.count - lines->position, wanted = MAX(held, READ_SIZE), got = 0;
	if (lines->position)
		memmove(lines->window.items, lines->window.items + lines->position, held);
	vec_reserve(&lines->window, held + wanted);
	lines->failed =
		!source_read(lines->source, lines->offset, lines->window.items + held, wanted, &got, lines->err);
	lines->position = 0;
	lines->window.count = held + got;
	lines->offset += got;
	lines->is_exhausted = got < wanted;
	if (lines->request->progress)
		lines->request->progress(lines->request->progress_context, lines->offset,
					 lines->source->seekable ? lines->source->size : 0);
}

struct lines lines_ahead(struct lines *lines, size_t size)
{
	while (lines->window.count < size && !lines->is_exhausted && !lines->failed)
		refill(lines);
	return lines_of_copy(lines->window.items, lines->window.count, !lines->is_exhausted);
}

static bool take_line(struct lines *lines, struct cursor *line)
{
	lines->number++;
	while (!lines->failed) {
		struct cursor rest = cursor_at(cursor_over(lines->window.items, lines->window.count), lines->position);
		*line = cursor_line(&rest);
		/* The slack is for the count of a folded stack, which its writer's limit leaves out. */
		if (line->size > ((size_t)MAX_LINE_MIB << 20) + LONGEST_ENDING)
			return lines_fail(lines, "longer than the limit of %d MiB", MAX_LINE_MIB);
		if (cursor_left(&rest) || lines->is_exhausted) {
			size_t taken = rest.pos - lines->position;
			lines->is_unterminated = taken == line->size;
			lines->position = rest.pos;
			return taken > 0;
		}
		refill(lines);
	}
	return false;
}

char *lines_next(struct lines *lines)
{
	for (struct cursor line; take_line(lines, &line);) {
		if (memchr(line.data, 0, line.size)) {
			lines_skip(lines, lines->number, 1);
			continue;
		}
		/* On any line, as files may have been joined. */
		size_t mark = text_byte_order_mark_size(line.data, line.size);
		while (line.size > mark && isblank(line.data[line.size - 1]))
			line.size--;
		lines->current.count = 0;
		text_append_bytes(&lines->current, (const char *)line.data + mark, line.size - mark);
		return lines->current.items;
	}
	return NULL;
}

void lines_skip(struct lines *lines, uint64_t first, uint64_t count)
{
	lines->first_skipped = lines->skipped ? MIN(lines->first_skipped, first) : first;
	lines->skipped += count;
}

void lines_report_losses(const struct lines *lines, const char *format_name, struct read_result *result)
{
	const struct source *source = lines->source;
	if (lines->skipped)
		warning_add(lines->request->warnings,
			    "%s: left out %" PRIu64 " line%s not understood as %s, first at line %" PRIu64,
			    source->name, lines->skipped, plural(lines->skipped), format_name, lines->first_skipped);
	if (source->damage)
		warning_add(lines->request->warnings, "%s: %s; the lines before that were read", source->name,
			    source->damage);
	result->damaged = lines->skipped || source->damage;
}
