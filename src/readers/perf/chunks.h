/* Reads a file's data in chunks. Of one that can be read at any offset, several chunks are read side by side. */
#pragma once

#include "base/source.h"

/* Before its own bytes, a chunk has room for the start of a record that the last one ended in. */
enum { CHUNK_HEADROOM = 64 << 10, CHUNK_SIZE = 256 << 10, MAX_CHUNKS_AT_ONCE = 8 };

/* Records point into a chunk. When the stream has moved on, it is the taker's to free. */
struct record_chunk {
	uint64_t latest_time; /* for the taker's use */
	uint8_t bytes[];
};

typedef VEC(struct record_chunk *) chunk_vec;

struct chunk_read {
	struct record_chunk *chunk;
	uint64_t offset;
	size_t size;
	bool ok;
	struct error error;
};

/* Zeroed when empty. */
struct chunk_reader {
	chunk_vec spare; /* what the taker gives back, to be used again */
	VEC(struct chunk_read) reads;
	size_t next; /* the first of those that is yet to be taken */
};

/* Its content is undefined. */
struct record_chunk *chunk_reader_new_chunk(struct chunk_reader *reader);
/* Reads from `offset` to at most `end`. The result is valid until the next call, and its chunk is the caller's. */
const struct chunk_read *chunk_reader_read(struct chunk_reader *reader, struct source *source, uint64_t offset,
					   uint64_t end, unsigned jobs);
void chunk_reader_deinit(struct chunk_reader *reader);
void chunks_free(chunk_vec *chunks);
