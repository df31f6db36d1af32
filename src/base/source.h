/*
 * The bytes of one input: a file, a pipe, memory, or a member of an archive. Compression is recognised and undone on
 * the way, so no reader deals with it. Readers copy windows out of a source, so memory does not grow with its length.
 * The first bytes are kept, so that the format can be told even from a pipe, which cannot be read twice.
 *
 * For one thread at a time, except that any number may read a seekable source.
 */
#pragma once

#include "base/os/file.h"
#include "base/stream.h"

/* Bytes that failed their checksum, and read as zeros so that what follows keeps its place. */
struct source_gap {
	uint64_t start, end;
};
typedef VEC(struct source_gap) source_gaps;

enum { SOURCE_HEAD_SIZE = 4096 };

struct source {
	char *name;             /* for messages */
	char *path;             /* NULL unless it was opened by one */
	int64_t modified_nanos; /* 0 unless it is a regular file */
	bool seekable;
	uint64_t size; /* if seekable */
	char *damage;  /* why a stream ended early, or NULL */
	/* In order, or NULL. The stream owns them, and reports them as damage when it ends. */
	const source_gaps *gaps;

	const uint8_t *memory;
	byte_vec owned_memory;
	int descriptor;
	bool reopens; /* for each read, as it holds no descriptor */
	struct stream stream;
	struct source *container; /* what the stream is decompressed from, or NULL */
	uint64_t position;        /* of the stream */
	uint64_t compressed_size; /* of what `owned_memory` was decompressed from */
	uint8_t head[SOURCE_HEAD_SIZE];
	size_t head_size;
};

/* "-" is standard input. These give NULL on failure. */
struct source *source_open(const char *path, struct error *err);
/* The same, and quicker if only the head will be read. */
struct source *source_peek(const char *path, struct error *err);
/* `data` must outlive the source. */
struct source *source_from_memory(const char *name, const void *data, size_t size, struct error *err);
/*
 * Takes over the stream, also on failure. Damage in it ends the source early and sets `damage`; any other error fails
 * the read. `container` is what the stream is decompressed from, and must outlive the result.
 */
struct source *source_from_stream(const char *name, struct stream stream, struct source *container, struct error *err);
void source_close(struct source *source);

/* For a source from source_open, of which there may be more than a process can keep open. It stays readable. */
void source_release_descriptor(struct source *source);

/* The leading bytes, to tell the format by. */
static inline struct cursor source_head(const struct source *source)
{
	return cursor_over(source->head, source->head_size);
}

/* The bytes that it takes before any decompression; for a pipe, those read so far. */
uint64_t source_stored_size(const struct source *source);

/* Whether any of these bytes, which have been read, lies in a gap. */
bool source_has_gap(const struct source *source, uint64_t offset, uint64_t size);

/* `got` falls short of `size` only at the end. Unless the source is seekable, reads must not go backwards. */
bool source_read(struct source *source, uint64_t offset, void *buffer, size_t size, size_t *got, struct error *err);
/* Replaces `bytes` with up to `size` bytes. Allocates only as much as is really there. */
bool source_read_range(struct source *source, uint64_t offset, uint64_t size, byte_vec *bytes, struct error *err);
/* Spools a stream that has not been read yet to a nameless temporary file. */
bool source_make_seekable(struct source *source, struct error *err);
