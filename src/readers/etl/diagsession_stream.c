/*
 * A compressed resource is a series of chunks, and a chunk a series of independent LZ77+Huffman blocks:
 *
 *     chunk: u32 plain size, u32 stored size, blocks
 *     block: u32 CRC-32 of the plain bytes, u32 plain size, u32 CRC-32 of the stored bytes, u32 stored size, bytes
 *
 * Every block but a chunk's last stands for 64 KiB. So the place of what follows a damaged block is known, and reading
 * goes on there. That matters, as a trace names many of its processes and images only at its end.
 */
#include "readers/etl/diagsession_stream.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "readers/etl/xpress_huffman.h"

enum { CHUNK_HEADER_SIZE = 8, BLOCK_HEADER_SIZE = 16, BLOCK_SIZE = 1 << 16, MAX_STORED_BLOCK = 2 * BLOCK_SIZE };
enum { MAX_CHUNK_SIZE = 64 << 20 };

struct chunk {
	uint32_t plain_size;
	uint64_t end;
};

struct block_header {
	uint32_t plain_crc, plain_size, stored_crc, stored_size;
};

struct block_reader {
	struct session_stream stream;
	uint64_t position, produced; /* in the stored and in the plain bytes */
	struct chunk chunk;          /* its plain size counts down */
	source_gaps gaps;
	struct cursor unread; /* of `plain` */
	uint8_t stored[MAX_STORED_BLOCK], plain[BLOCK_SIZE];
};

static bool fail_as_cut(struct error *err)
{
	return error_set(err, ERR_CORRUPT, "it is cut short, or its list of sectors is damaged");
}

static bool read_exactly(const struct session_stream *stream, uint64_t offset, uint8_t *bytes, size_t size,
			 struct error *err)
{
	size_t got;
	return compound_read(stream->file, stream->entry, offset, bytes, size, &got, err) &&
	       (got == size || fail_as_cut(err));
}

static bool fail_at_chunk(struct error *err)
{
	return error_set(err, ERR_CORRUPT, "the header of a compressed chunk is damaged");
}

static bool read_chunk_header(const struct session_stream *stream, uint64_t offset, struct chunk *chunk,
			      struct error *err)
{
	uint8_t bytes[CHUNK_HEADER_SIZE];
	if (!read_exactly(stream, offset, bytes, sizeof bytes, err))
		return false;
	struct cursor c = cursor_over(bytes, sizeof bytes);
	chunk->plain_size = cursor_u32(&c);
	uint32_t stored_size = cursor_u32(&c);
	chunk->end = offset + CHUNK_HEADER_SIZE + stored_size;
	bool is_plausible = chunk->plain_size <= MAX_CHUNK_SIZE &&
			    chunk->plain_size <= (uint64_t)(stored_size / BLOCK_HEADER_SIZE) * BLOCK_SIZE;
	/* A run of zeros would otherwise read as empty chunks. */
	return (is_plausible && (chunk->plain_size || chunk->end == stream->entry->size)) || fail_at_chunk(err);
}

static bool expand_block(struct block_reader *reader, const struct block_header *block)
{
	if (libdeflate_crc32(0, reader->stored, block->stored_size) != block->stored_crc)
		return false;
	/* A block that compression would not shrink is stored as it is, unless the sizes are equal by chance. */
	if (block->stored_size == block->plain_size && block->stored_crc == block->plain_crc) {
		memcpy(reader->plain, reader->stored, block->plain_size);
		return true;
	}
	return xpress_huffman_decompress(cursor_over(reader->stored, block->stored_size), reader->plain,
					 block->plain_size) &&
	       libdeflate_crc32(0, reader->plain, block->plain_size) == block->plain_crc;
}

/* Gives a size of 0 for a damaged block. If its header is damaged too, the rest of the chunk cannot be found. */
static bool read_block(struct block_reader *reader, uint32_t *size, struct error *err)
{
	*size = 0;
	uint64_t start = reader->position + BLOCK_HEADER_SIZE;
	uint8_t bytes[BLOCK_HEADER_SIZE];
	if (start > reader->chunk.end)
		return true;
	if (!read_exactly(&reader->stream, reader->position, bytes, sizeof bytes, err))
		return false;
	struct cursor c = cursor_over(bytes, sizeof bytes);
	struct block_header block;
	block.plain_crc = cursor_u32(&c);
	block.plain_size = cursor_u32(&c);
	block.stored_crc = cursor_u32(&c);
	block.stored_size = cursor_u32(&c);
	reader->position = MIN(start + block.stored_size, reader->chunk.end);
	if (block.stored_size > MIN(reader->chunk.end - start, (uint64_t)MAX_STORED_BLOCK)) {
		reader->position = reader->chunk.end;
		return true;
	}
	if (!read_exactly(&reader->stream, start, reader->stored, block.stored_size, err))
		return false;
	if (block.plain_size <= MIN(reader->chunk.plain_size, (uint32_t)BLOCK_SIZE) && expand_block(reader, &block))
		*size = block.plain_size;
	return true;
}

static bool fail_for_gaps(size_t count, struct error *err)
{
	return error_set(err, ERR_CORRUPT, "%" PRIu64 " compressed block%s damaged, as checksums show", (uint64_t)count,
			 count == 1 ? " is" : "s are");
}

static bool check_end(const struct block_reader *reader, struct error *err)
{
	const struct compound_entry *entry = reader->stream.entry;
	if (reader->gaps.count)
		return fail_for_gaps(reader->gaps.count, err);
	return !entry->size || (entry->is_whole && reader->position == entry->size) || fail_as_cut(err);
}

/* Moves to a chunk that has plain bytes left, if there is one. */
static bool find_chunk(struct block_reader *reader, struct error *err)
{
	while (!reader->chunk.plain_size) {
		bool follows_gap = reader->gaps.count && vec_last(&reader->gaps)->end == reader->produced;
		if (reader->position != reader->chunk.end && !follows_gap)
			return fail_at_chunk(err);
		reader->position = reader->chunk.end;
		if (reader->position >= reader->stream.entry->size)
			return true;
		if (!read_chunk_header(&reader->stream, reader->position, &reader->chunk, err))
			return false;
		reader->position += CHUNK_HEADER_SIZE;
	}
	return true;
}

/* Leaves nothing unread only at the end. */
static bool next_block(struct block_reader *reader, struct error *err)
{
	uint32_t size;
	if (!find_chunk(reader, err))
		return false;
	if (!reader->chunk.plain_size)
		return check_end(reader, err);
	if (!read_block(reader, &size, err))
		return false;
	if (!size && !reader->produced)
		return error_set(err, ERR_CORRUPT, "its first compressed block is damaged, as checksums show");
	if (!size) {
		size = MIN(reader->chunk.plain_size, (uint32_t)BLOCK_SIZE);
		memset(reader->plain, 0, size);
		vec_push(&reader->gaps, (struct source_gap){reader->produced, reader->produced + size});
	}
	reader->chunk.plain_size -= size;
	reader->produced += size;
	reader->unread = cursor_over(reader->plain, size);
	return true;
}

static bool read_chunked(void *context, void *buffer, size_t size, size_t *got, struct error *err)
{
	struct block_reader *reader = context;
	if (!cursor_left(&reader->unread) && !next_block(reader, err))
		return false;
	*got = MIN(size, cursor_left(&reader->unread));
	struct cursor part = cursor_split(&reader->unread, *got);
	memcpy(buffer, part.data, part.size);
	return true;
}

static bool read_plain(void *context, void *buffer, size_t size, size_t *got, struct error *err)
{
	struct block_reader *reader = context;
	if (!compound_read(reader->stream.file, reader->stream.entry, reader->position, buffer, size, got, err))
		return false;
	reader->position += *got;
	return *got || check_end(reader, err);
}

static struct block_reader *reader_create(const struct session_stream *stream)
{
	struct block_reader *reader = xcalloc(1, sizeof *reader);
	reader->stream = *stream;
	reader->unread = cursor_over(reader->plain, 0);
	return reader;
}

static void reader_destroy(void *context)
{
	struct block_reader *reader = context;
	vec_free(&reader->gaps);
	free(reader);
}

bool session_stream_init(struct session_stream *stream, const struct compound_file *file,
			 const struct compound_entry *entry, bool may_be_plain, struct error *err)
{
	*stream = (struct session_stream){.file = file, .entry = entry, .is_chunked = true};
	if (may_be_plain) {
		struct block_reader *trial = reader_create(stream);
		stream->is_chunked = next_block(trial, err);
		reader_destroy(trial);
	}
	if (!stream->is_chunked) {
		stream->size = MIN(entry->size, file->source->size);
		return err->kind == ERR_CORRUPT;
	}
	for (struct chunk chunk = {0}; chunk.end < entry->size; stream->size += chunk.plain_size)
		if (!read_chunk_header(stream, chunk.end, &chunk, err))
			return err->kind == ERR_CORRUPT; /* reading the content meets it again */
	return true;
}

struct source *session_stream_open(const struct session_stream *stream, const char *name, struct error *err)
{
	struct block_reader *reader = reader_create(stream);
	struct stream content = {stream->is_chunked ? read_chunked : read_plain, reader_destroy, reader};
	struct source *source = source_from_stream(name, content, stream->file->source, err);
	if (source)
		source->gaps = &reader->gaps;
	return source;
}
