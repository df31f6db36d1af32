#include "base/decompress.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
	/* The most that one stored byte can stand for in each format. */
	DEFLATE_MAX_RATIO = 1032,
	ZSTD_MAX_RATIO = 32768,
	/* `xz -9` needs 65 MiB to decompress. */
	XZ_MEMORY_LIMIT = 128 << 20,
	XZ_STEP = 64 << 10,
};

bool decompression_check(const char *name, uint64_t stored_size, uint64_t decompressed_size, struct error *err)
{
	return decompressed_size <= UNCHECKED_DECOMPRESSION || decompressed_size / DEFLATE_MAX_RATIO <= stored_size ||
	       error_set(err, ERR_UNSUPPORTED, "%s: it decompresses to more than the limit of %d times its size", name,
			 DEFLATE_MAX_RATIO);
}

bool zstd_found_damage(size_t result)
{
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		require_memory(NULL);
	return ZSTD_isError(result);
}

/* The size is only a claim, so a failed allocation is the input's fault and must not end the process. */
static bool make_room(struct cursor in, unsigned max_ratio, uint64_t size, byte_vec *out, struct error *err)
{
	if (size / max_ratio > cursor_left(&in) || size >= SIZE_MAX - out->count)
		return error_set(err, ERR_CORRUPT, "%zu compressed bytes cannot hold %" PRIu64, cursor_left(&in), size);
	if (!decompression_check("compressed data", cursor_left(&in), size, err))
		return false;
	size_t capacity = out->count + (size_t)size + 1;
	if (capacity <= out->capacity)
		return true;
	uint8_t *items = realloc(out->items, capacity);
	if (!items)
		return error_set(err, ERR_CORRUPT, "no memory to decompress %" PRIu64 " bytes", size);
	out->items = items;
	out->capacity = capacity;
	return true;
}

bool decompress_zlib(struct cursor in, uint64_t size, byte_vec *out, struct error *err)
{
	if (!make_room(in, DEFLATE_MAX_RATIO, size, out, err))
		return false;
	struct libdeflate_decompressor *decompressor = require_memory(libdeflate_alloc_decompressor());
	enum libdeflate_result result = libdeflate_zlib_decompress(decompressor, in.data + in.pos, cursor_left(&in),
								   out->items + out->count, (size_t)size, NULL);
	libdeflate_free_decompressor(decompressor);
	if (result != LIBDEFLATE_SUCCESS)
		return error_set(err, ERR_CORRUPT, "damaged zlib data");
	out->count += (size_t)size;
	return true;
}

bool decompress_zstd(struct cursor in, uint64_t size, byte_vec *out, struct error *err)
{
	if (!make_room(in, ZSTD_MAX_RATIO, size, out, err))
		return false;
	size_t result = ZSTD_decompress(out->items + out->count, (size_t)size, in.data + in.pos, cursor_left(&in));
	if (zstd_found_damage(result) || result != size)
		return error_set(err, ERR_CORRUPT, "damaged zstd data");
	out->count += (size_t)size;
	return true;
}

bool decompress_xz(struct cursor in, size_t max_size, byte_vec *out, struct error *err)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
	stream.next_in = in.data + in.pos;
	stream.avail_in = cursor_left(&in);
	while (status == LZMA_OK && stream.total_out <= max_size) {
		vec_reserve(out, out->count + XZ_STEP);
		stream.next_out = out->items + out->count;
		stream.avail_out = XZ_STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		out->count += XZ_STEP - stream.avail_out;
	}
	if (status == LZMA_MEM_ERROR)
		require_memory(NULL);
	bool too_large = stream.total_out > max_size;
	lzma_end(&stream);
	if (too_large)
		return error_set(err, ERR_CORRUPT, "xz data decompresses to more than %zu bytes", max_size);
	return status == LZMA_STREAM_END || error_set(err, ERR_CORRUPT, "damaged xz data");
}

bool decompress_zstd_frame(struct cursor in, size_t max_size, byte_vec *out, struct error *err)
{
	ZSTD_DStream *stream = require_memory(ZSTD_createDStream());
	ZSTD_inBuffer input = {in.data + in.pos, cursor_left(&in), 0};
	size_t start = out->count;
	size_t status;
	bool is_moving;
	do {
		vec_reserve(out, out->count + ZSTD_DStreamOutSize());
		ZSTD_outBuffer output = {out->items + out->count, ZSTD_DStreamOutSize(), 0};
		status = ZSTD_decompressStream(stream, &output, &input);
		out->count += output.pos;
		is_moving = output.pos || input.pos < input.size;
	} while (status && !zstd_found_damage(status) && is_moving && out->count - start <= max_size);
	ZSTD_freeDStream(stream);
	if (out->count - start > max_size)
		return error_set(err, ERR_CORRUPT, "zstd data decompresses to more than %zu bytes", max_size);
	return status == 0 || error_set(err, ERR_CORRUPT, "damaged zstd data");
}
