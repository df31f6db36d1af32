#include "base/gzip.h"

#include <libdeflate.h>
#include <limits.h>
#include <zlib.h>

struct gzip_reader {
	struct stream compressed;
	z_stream zlib;
	bool between_members, is_padded;
	uint8_t input[1 << 16];
};

bool gzip_probe(struct cursor head)
{
	return cursor_starts_with(head, "\x1f\x8b\x08", 3);
}

/* Leaves zlib without input only at the end. */
static bool refill(struct gzip_reader *reader, struct error *err)
{
	if (reader->zlib.avail_in)
		return true;
	size_t count;
	if (!reader->compressed.read(reader->compressed.context, reader->input, sizeof reader->input, &count, err))
		return false;
	reader->zlib.next_in = reader->input;
	reader->zlib.avail_in = (uInt)count;
	return true;
}

static bool gzip_read(void *context, void *buffer, size_t size, size_t *got, struct error *err)
{
	struct gzip_reader *reader = context;
	z_stream *zlib = &reader->zlib;
	for (*got = 0; !*got;) {
		if (!refill(reader, err))
			return false;
		if (reader->between_members) {
			if (!zlib->avail_in)
				return true;
			/* Zeros after a member are padding. Anything but a member after them is ignored. */
			for (; zlib->avail_in && !*zlib->next_in; zlib->avail_in--, zlib->next_in++)
				reader->is_padded = true;
			if (!zlib->avail_in)
				continue;
			if (reader->is_padded && *zlib->next_in != 0x1f)
				return true;
			reader->is_padded = false;
			inflateReset(zlib);
		}
		zlib->next_out = buffer;
		zlib->avail_out = (uInt)MIN(size, UINT_MAX);
		int status = inflate(zlib, Z_NO_FLUSH);
		*got = (size_t)(zlib->next_out - (uint8_t *)buffer);
		reader->between_members = status == Z_STREAM_END;
		if (status == Z_MEM_ERROR)
			require_memory(NULL);
		if (status == Z_BUF_ERROR)
			return error_set(err, ERR_CORRUPT, "the gzip stream is cut short");
		if (status != Z_OK && status != Z_STREAM_END)
			return error_set(err, ERR_CORRUPT, "the gzip stream is damaged (%s)",
					 zlib->msg ? zlib->msg : "?");
	}
	return true;
}

static void gzip_close(void *context)
{
	struct gzip_reader *reader = context;
	inflateEnd(&reader->zlib);
	reader->compressed.close(reader->compressed.context);
	free(reader);
}

struct stream gzip_stream(struct stream compressed)
{
	enum { EXPECT_GZIP_HEADER = 16 };
	struct gzip_reader *reader = xcalloc(1, sizeof *reader);
	reader->compressed = compressed;
	if (inflateInit2(&reader->zlib, MAX_WBITS + EXPECT_GZIP_HEADER) != Z_OK)
		require_memory(NULL);
	return (struct stream){gzip_read, gzip_close, reader};
}

bool gzip_decompress_small(struct cursor in, byte_vec *out)
{
	enum { MAX_DECOMPRESSED = 32 << 20, SIZE_FIELD = 4 };
	struct cursor trailer = cursor_at(in, in.size - SIZE_FIELD);
	size_t size = cursor_u32(&trailer), used = 0;
	if (!size || size > MAX_DECOMPRESSED)
		return false;
	struct libdeflate_decompressor *decompressor = require_memory(libdeflate_alloc_decompressor());
	vec_reserve(out, size);
	out->count = size;
	enum libdeflate_result result = libdeflate_gzip_decompress_ex(decompressor, in.data + in.pos, cursor_left(&in),
								      out->items, size, &used, NULL);
	libdeflate_free_decompressor(decompressor);
	if (result == LIBDEFLATE_SUCCESS && used == cursor_left(&in))
		return true;
	vec_free(out);
	return false;
}

/* Deflate, with no name or time, from an unknown system. */
const uint8_t gzip_header[GZIP_HEADER_SIZE] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff};

struct bit_range {
	uint64_t start, end;
};

/* Blocks state no length, so only decompressing finds them. With Z_BLOCK, zlib stops at the end of each. */
static struct bit_range find_final_block(const byte_vec *stream)
{
	enum { UNUSED_BITS = 7, IN_FINAL_BLOCK = 64, AT_END_OF_BLOCK = 128, SCRATCH_SIZE = 256 << 10 };
	AUTO_FREE uint8_t *scratch = xmalloc(SCRATCH_SIZE);
	z_stream zlib = {.next_in = stream->items};
	if (inflateInit2(&zlib, -MAX_WBITS) != Z_OK)
		require_memory(NULL);
	struct bit_range block = {0};
	while (!block.end) {
		zlib.avail_in = (uInt)MIN(stream->count - (size_t)(zlib.next_in - stream->items), UINT_MAX);
		zlib.next_out = scratch;
		zlib.avail_out = SCRATCH_SIZE;
		if (inflate(&zlib, Z_BLOCK) != Z_OK) /* the stream is our own, so nothing else can fail */
			require_memory(NULL);
		if (!(zlib.data_type & AT_END_OF_BLOCK))
			continue;
		uint64_t position = 8 * (uint64_t)(zlib.next_in - stream->items) - (zlib.data_type & UNUSED_BITS);
		if (zlib.data_type & IN_FINAL_BLOCK)
			block.end = position;
		else
			block.start = position;
	}
	inflateEnd(&zlib);
	return block;
}

/*
 * Lets another deflate stream follow this one. libdeflate always marks its last block as final, in the block's first
 * bit, and may end it inside a byte. So the mark is cleared, and an empty stored block pads to a whole byte (RFC 1951,
 * 3.2.4). zlib's compressor can end a part that way by itself, but is slower than both steps together.
 */
static void leave_open(byte_vec *stream)
{
	enum { BLOCK_HEADER_BITS = 3 };
	static const uint8_t zero_length[] = {0, 0, 0xff, 0xff};
	struct bit_range block = find_final_block(stream);
	stream->items[block.start / 8] &= (uint8_t) ~(1U << block.start % 8);
	stream->count = (size_t)((block.end + 7) / 8);
	if (block.end % 8)
		*vec_last(stream) &= (uint8_t)((1U << block.end % 8) - 1);
	if (8 * (uint64_t)stream->count - block.end < BLOCK_HEADER_BITS)
		vec_push(stream, 0);
	vec_append(stream, zero_length, sizeof zero_length);
}

struct gzip_part gzip_compress_part(const void *data, size_t size, int level, bool is_last)
{
	struct gzip_part part = {.checksum = libdeflate_crc32(0, data, size), .size = size};
	struct libdeflate_compressor *compressor = require_memory(libdeflate_alloc_compressor(level));
	size_t bound = libdeflate_deflate_compress_bound(compressor, size);
	vec_reserve(&part.bytes, bound);
	part.bytes.count = libdeflate_deflate_compress(compressor, data, size, part.bytes.items, bound);
	libdeflate_free_compressor(compressor);
	if (!is_last)
		leave_open(&part.bytes);
	return part;
}

void gzip_trailer_add(struct gzip_trailer *trailer, const struct gzip_part *part)
{
	trailer->checksum = (uint32_t)crc32_combine(trailer->checksum, part->checksum, (z_off_t)part->size);
	trailer->size += (uint32_t)part->size;
}

void gzip_trailer_pack(struct gzip_trailer trailer, uint8_t bytes[GZIP_TRAILER_SIZE])
{
	uint64_t both = (uint64_t)trailer.size << 32 | trailer.checksum;
	for (unsigned i = 0; i < GZIP_TRAILER_SIZE; i++)
		bytes[i] = (uint8_t)(both >> 8 * i);
}
