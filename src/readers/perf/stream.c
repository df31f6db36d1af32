#include "readers/perf/stream.h"

#include <inttypes.h>

#include "base/decompress.h"

/*
 * Stack dumps can shrink a thousandfold, so the limit counts records, whose times alone take a byte or two each.
 * Without times they may all be equal, and zstd then fits a few hundred into a byte.
 */
enum { FREE_RECORDS = 1 << 22, MAX_RECORDS_PER_BYTE = 16, MAX_TIMELESS_RECORDS_PER_BYTE = 1024 };

static struct cursor window_bytes(const struct record_stream *s, const struct chunk_window *window)
{
	struct cursor bytes =
		cursor_over(window->chunk ? window->chunk->bytes + window->pos : NULL, window->end - window->pos);
	bytes.big_endian = s->big_endian;
	return bytes;
}

/* The unread bytes, which are less than a record, go before the new chunk's own. */
static void window_move(struct record_stream *s, struct chunk_window *window, struct record_chunk *chunk)
{
	struct cursor unread = window_bytes(s, window);
	memcpy(chunk->bytes + CHUNK_HEADROOM - unread.size, unread.data, unread.size);
	if (window->chunk)
		vec_push(&s->retired, window->chunk);
	*window = (struct chunk_window){chunk, CHUNK_HEADROOM - unread.size, CHUNK_HEADROOM};
}

static bool window_take(const struct record_stream *s, struct chunk_window *window, struct perf_record *record)
{
	struct cursor bytes = window_bytes(s, window);
	*record = record_take(&bytes);
	if (!bytes.failed)
		window->pos += bytes.pos;
	return !bytes.failed;
}

static bool has_impossible_size(const struct record_stream *s, const struct chunk_window *window)
{
	struct cursor bytes = cursor_at(window_bytes(s, window), RECORD_HEADER_SIZE - 2);
	return cursor_u16(&bytes) < RECORD_HEADER_SIZE && !bytes.failed;
}

static void give_up(struct record_stream *s, const char *cause)
{
	s->damage = text_format("offset %#" PRIx64 ": %s", s->offset - (s->stored.end - s->stored.pos), cause);
}

/* The records of all slices form one zstd stream, and their boundaries ignore those of the slices. */
static void decompress_more(struct record_stream *s)
{
	if (!s->decompressed.chunk || s->decompressed.end == CHUNK_HEADROOM + CHUNK_SIZE)
		window_move(s, &s->decompressed, chunk_reader_new_chunk(&s->reader));
	size_t room = CHUNK_HEADROOM + CHUNK_SIZE - s->decompressed.end;
	ZSTD_outBuffer out = {s->decompressed.chunk->bytes + s->decompressed.end, room, 0};
	if (zstd_found_damage(ZSTD_decompressStream(s->zstd, &out, &s->slice)))
		give_up(s, "its compressed data is damaged");
	s->decompressed.end += out.pos;
	s->slice_is_open = out.pos == room || s->slice.pos < s->slice.size;
}

static void open_slice(struct record_stream *s, struct perf_record *record)
{
	struct cursor *body = &record->body;
	struct cursor slice = cursor_split(body, record->type == RECORD_COMPRESSED2 ? cursor_u64(body) : body->size);
	if (slice.failed)
		give_up(s, "a compressed record is longer than its header says");
	if (!s->zstd)
		s->zstd = require_memory(ZSTD_createDStream());
	s->slice = (ZSTD_inBuffer){slice.data, slice.size, 0};
	s->slice_is_open = true;
	s->compressed_bytes += slice.size;
}

static bool count_decompressed_records(struct record_stream *s, uint32_t count, struct error *err)
{
	unsigned most = s->lacks_times ? MAX_TIMELESS_RECORDS_PER_BYTE : MAX_RECORDS_PER_BYTE;
	s->decompressed_records += count;
	return s->decompressed_records <= FREE_RECORDS + s->compressed_bytes * most ||
	       error_set(err, ERR_UNSUPPORTED,
			 "%s: it decompresses to more than the limit of %u records for each compressed byte; "
			 "record without -z",
			 s->source->name, most);
}

/* Some records are followed by a payload that their size leaves out. */
static bool skip_payload(struct record_stream *s, struct perf_record record, struct error *err)
{
	uint64_t size = record.type == RECORD_AUXTRACE ? cursor_u64(&record.body) : cursor_u32(&record.body);
	size_t at_hand = (size_t)MIN(size, s->stored.end - s->stored.pos);
	s->stored.pos += at_hand;
	size -= at_hand;
	if (!size)
		return true;
	uint8_t last;
	size_t got = 0;
	if (size <= s->end - s->offset && !source_read(s->source, s->offset + size - 1, &last, 1, &got, err))
		return false;
	if (got)
		s->offset += size;
	else
		give_up(s, "it ends inside a block of trace data");
	return true;
}

static bool is_at_message(const struct record_stream *s)
{
	static const char opening[] = "[ perf record:";
	return s->is_pipe && cursor_starts_with(window_bytes(s, &s->stored), opening, sizeof opening - 1);
}

/* With `2>&1`, perf's closing messages land among the records. */
static bool skip_message(struct record_stream *s)
{
	struct cursor bytes = window_bytes(s, &s->stored);
	const uint8_t *newline = memchr(bytes.data, '\n', bytes.size);
	if (newline)
		s->stored.pos += (size_t)(newline - bytes.data) + 1;
	return newline;
}

static enum stream_step read_more(struct record_stream *s, struct error *err)
{
	const struct chunk_read *read = chunk_reader_read(&s->reader, s->source, s->offset, s->end, s->jobs);
	window_move(s, &s->stored, read->chunk);
	if (!read->ok) {
		*err = read->error;
		return STREAM_FAILED;
	}
	s->offset += read->size;
	s->stored.end += read->size;
	if (read->size)
		return STREAM_RECORD;
	if (s->stored.pos < s->stored.end || s->decompressed.pos < s->decompressed.end)
		give_up(s, "it is cut short inside a record");
	return STREAM_END;
}

enum stream_step record_stream_next(struct record_stream *s, struct perf_record *record, struct record_chunk **chunk,
				    struct error *err)
{
	for (;;) {
		if (s->zstd && window_take(s, &s->decompressed, record)) {
			*chunk = s->decompressed.chunk;
			return count_decompressed_records(s, 1, err) ? STREAM_RECORD : STREAM_FAILED;
		}
		if (s->damage)
			return STREAM_END;
		if (s->zstd && has_impossible_size(s, &s->decompressed)) {
			give_up(s, "a compressed record has an impossible size");
		} else if (s->slice_is_open) {
			decompress_more(s);
		} else if (is_at_message(s) && skip_message(s)) {
			continue;
		} else if (!window_take(s, &s->stored, record)) {
			enum stream_step step = STREAM_RECORD;
			if (has_impossible_size(s, &s->stored))
				give_up(s, "a record has an impossible size, so those after it cannot be found");
			else
				step = read_more(s, err);
			if (step != STREAM_RECORD)
				return step;
		} else if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2) {
			open_slice(s, record);
		} else if (record->type == RECORD_AUXTRACE ||
			   (record->type == RECORD_HEADER_TRACING_DATA && s->is_pipe)) {
			if (!skip_payload(s, *record, err))
				return STREAM_FAILED;
		} else {
			*chunk = s->stored.chunk;
			return STREAM_RECORD;
		}
	}
}

static struct chunk_window *window_of(struct record_stream *s, const struct record_chunk *chunk)
{
	return chunk == s->stored.chunk ? &s->stored : &s->decompressed;
}

struct cursor record_stream_from(struct record_stream *s, const struct perf_record *record,
				 const struct record_chunk *chunk)
{
	struct chunk_window from_record = *window_of(s, chunk);
	from_record.pos -= RECORD_HEADER_SIZE + record->body.size;
	return window_bytes(s, &from_record);
}

bool record_stream_skip_to(struct record_stream *s, const struct record_chunk *chunk, const uint8_t *end,
			   uint32_t count, struct error *err)
{
	window_of(s, chunk)->pos = (size_t)(end - chunk->bytes);
	return chunk == s->stored.chunk || count_decompressed_records(s, count, err);
}

void record_stream_deinit(struct record_stream *s)
{
	free(s->stored.chunk);
	free(s->decompressed.chunk);
	chunks_free(&s->retired);
	chunk_reader_deinit(&s->reader);
	ZSTD_freeDStream(s->zstd);
	free(s->damage);
}
