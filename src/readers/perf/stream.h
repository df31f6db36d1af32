/* Cuts the data of one file into records, and decompresses those that hold other records compressed. */
#pragma once

#include <zstd.h>

#include "readers/perf/chunks.h"
#include "readers/perf/format.h"

struct chunk_window {
	struct record_chunk *chunk;
	size_t pos, end;
};

struct record_stream {
	struct source *source;
	bool big_endian, is_pipe, lacks_times;
	unsigned jobs;
	uint64_t offset, end; /* of what is yet to be read from the source */
	chunk_vec retired;    /* the chunks that the stream is done with, for the taker to remove */
	struct chunk_reader reader;
	char *damage; /* why it ended early, or NULL */

	struct chunk_window stored, decompressed;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer slice;
	bool slice_is_open;
	uint64_t compressed_bytes, decompressed_records;
};

enum stream_step { STREAM_RECORD, STREAM_END, STREAM_FAILED };

/* Set the fields up to `end`, and zero the rest. Damage ends the stream; a read error or a limit fails it. */
enum stream_step record_stream_next(struct record_stream *stream, struct perf_record *record,
				    struct record_chunk **chunk, struct error *err);
/* The bytes at hand, from the header of the record that was just given on. */
struct cursor record_stream_from(struct record_stream *stream, const struct perf_record *record,
				 const struct record_chunk *chunk);
/* Passes over `count` more records among those bytes. */
bool record_stream_skip_to(struct record_stream *stream, const struct record_chunk *chunk, const uint8_t *end,
			   uint32_t count, struct error *err);

void record_stream_deinit(struct record_stream *stream);
