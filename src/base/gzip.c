#include "base/gzip.h"

#include <libdeflate.h>
#include <limits.h>
#include <zlib.h>

struct gzip_reader {
	struct source *source;
	uint64_t offset;
	z_stream zlib;
	bool between_members, is_padded;
	uint8_t input[1 << 16];
};

bool gzip_probe(struct cursor head)
{
	return cursor_starts_with(head, "\x1f\x8b\x08", 3);
}

static bool gzip_read(void *context, void *buffer, size_t size, size_t *got, struct error *err)
{
	struct gzip_reader *reader = context;
	z_stream *zlib = &reader->zlib;
	for (*got = 0; !*got;) {
		if (!zlib->avail_in) {
			size_t count;
			if (!source_read(reader->source, reader->offset, reader->input, sizeof reader->input, &count,
					 err))
				return false;
			reader->offset += count;
			zlib->next_in = reader->input;
			zlib->avail_in = (uInt)count;
		}
		if (reader->between_members) {
			if (!zlib->avail_in)
				return true;
			/* Zeros after a member are padding. Another member may follow; gzip ignores anything else too.
			 */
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
	source_close(reader->source);
	free(reader);
}

struct stream gzip_stream(struct source *compressed)
{
	enum { EXPECT_GZIP_HEADER = 16 };
	struct gzip_reader *reader = xcalloc(1, sizeof *reader);
	reader->source = compressed;
	if (inflateInit2(&reader->zlib, MAX_WBITS + EXPECT_GZIP_HEADER) != Z_OK)
		require_memory(NULL);
	return (struct stream){gzip_read, gzip_close, reader, compressed};
}

bool gzip_expand_small(struct source *compressed, byte_vec *out)
{
	enum { MAX_COMPRESSED = 4 << 20, MAX_EXPANDED = 32 << 20, SIZE_FIELD = 4 };
	byte_vec in = {0};
	struct error ignored;
	bool ok = compressed->seekable && compressed->size <= MAX_COMPRESSED &&
		  source_read_range(compressed, 0, compressed->size, &in, &ignored);
	struct cursor trailer = cursor_at(cursor_over(in.items, in.count), in.count - SIZE_FIELD);
	size_t size = cursor_u32(&trailer), used = 0;
	ok = ok && size && size <= MAX_EXPANDED;
	if (ok) {
		struct libdeflate_decompressor *decompressor = require_memory(libdeflate_alloc_decompressor());
		vec_reserve(out, size);
		out->count = size;
		ok = libdeflate_gzip_decompress_ex(decompressor, in.items, in.count, out->items, size, &used, NULL) ==
			     LIBDEFLATE_SUCCESS &&
		     used == in.count;
		libdeflate_free_decompressor(decompressor);
	}
	if (!ok)
		vec_free(out);
	vec_free(&in);
	return ok;
}

void gzip_compress(const void *data, size_t size, int level, byte_vec *out)
{
	struct libdeflate_compressor *compressor = require_memory(libdeflate_alloc_compressor(level));
	size_t bound = libdeflate_gzip_compress_bound(compressor, size);
	vec_reserve(out, out->count + bound);
	out->count += libdeflate_gzip_compress(compressor, data, size, out->items + out->count, bound);
	libdeflate_free_compressor(compressor);
}
