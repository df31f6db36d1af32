/* One loop feeds each library's decoder, and starts it again where a frame ends and another follows. */
#include "base/compression.h"

#include <bzlib.h>
#include <limits.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/decompress.h"
#include "base/gzip.h"
#include "base/text.h"

/* The history that a frame may ask its decoder to keep. `xz -9` takes 64 MiB, and `zstd --long` 128 MiB. */
enum { MAX_WINDOW_LOG = 29, MAX_WINDOW_SIZE = 1 << MAX_WINDOW_LOG, XZ_STATE_SIZE = 1 << 20 };

enum step_result { STEP_GOES_ON, STEP_ENDS_FRAME, STEP_DAMAGED, STEP_WINDOW_TOO_LARGE };

struct decoder {
	const struct codec *codec;
	const char *name;
	struct stream compressed;
	ZSTD_DStream *zstd;
	lzma_stream xz;
	bz_stream bzip2;
	bool is_in_frame, has_ended;
	size_t used, filled; /* of `input` */
	uint8_t input[1 << 16];
};

struct codec {
	const char *name;
	void (*start_frame)(struct decoder *decoder);
	/* Decodes some of the decoder's input into at most `size` bytes. */
	enum step_result (*step)(struct decoder *decoder, void *buffer, size_t size, size_t *got);
};

static void zstd_start(struct decoder *decoder)
{
	if (decoder->zstd)
		return;
	decoder->zstd = require_memory(ZSTD_createDStream());
	ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
}

static enum step_result zstd_step(struct decoder *decoder, void *buffer, size_t size, size_t *got)
{
	ZSTD_inBuffer in = {decoder->input, decoder->filled, decoder->used};
	ZSTD_outBuffer out = {buffer, size, 0};
	size_t status = ZSTD_decompressStream(decoder->zstd, &out, &in);
	decoder->used = in.pos;
	*got = out.pos;
	if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
		return STEP_WINDOW_TOO_LARGE;
	if (zstd_found_damage(status))
		return STEP_DAMAGED;
	return status ? STEP_GOES_ON : STEP_ENDS_FRAME;
}

static void xz_start(struct decoder *decoder)
{
	if (lzma_stream_decoder(&decoder->xz, MAX_WINDOW_SIZE + XZ_STATE_SIZE, 0) != LZMA_OK)
		require_memory(NULL);
}

static enum step_result xz_step(struct decoder *decoder, void *buffer, size_t size, size_t *got)
{
	lzma_stream *xz = &decoder->xz;
	xz->next_in = decoder->input + decoder->used;
	xz->avail_in = decoder->filled - decoder->used;
	xz->next_out = buffer;
	xz->avail_out = size;
	lzma_ret status = lzma_code(xz, LZMA_RUN);
	decoder->used = decoder->filled - xz->avail_in;
	*got = size - xz->avail_out;
	if (status == LZMA_MEM_ERROR)
		require_memory(NULL);
	if (status == LZMA_MEMLIMIT_ERROR)
		return STEP_WINDOW_TOO_LARGE;
	if (status == LZMA_STREAM_END)
		return STEP_ENDS_FRAME;
	return status == LZMA_OK || status == LZMA_BUF_ERROR ? STEP_GOES_ON : STEP_DAMAGED;
}

static void bzip2_start(struct decoder *decoder)
{
	if (decoder->bzip2.state)
		BZ2_bzDecompressEnd(&decoder->bzip2);
	if (BZ2_bzDecompressInit(&decoder->bzip2, 0, 0) != BZ_OK)
		require_memory(NULL);
}

static enum step_result bzip2_step(struct decoder *decoder, void *buffer, size_t size, size_t *got)
{
	bz_stream *bzip2 = &decoder->bzip2;
	bzip2->next_in = (char *)decoder->input + decoder->used;
	bzip2->avail_in = (unsigned)(decoder->filled - decoder->used);
	bzip2->next_out = buffer;
	bzip2->avail_out = (unsigned)MIN(size, UINT_MAX);
	int status = BZ2_bzDecompress(bzip2);
	decoder->used = decoder->filled - bzip2->avail_in;
	*got = (size_t)(bzip2->next_out - (char *)buffer);
	if (status == BZ_MEM_ERROR)
		require_memory(NULL);
	if (status == BZ_STREAM_END)
		return STEP_ENDS_FRAME;
	return status == BZ_OK ? STEP_GOES_ON : STEP_DAMAGED;
}

static const struct codec codecs[] = {
	[COMPRESSED_ZSTD] = {"zstd", zstd_start, zstd_step},
	[COMPRESSED_XZ] = {"xz", xz_start, xz_step},
	[COMPRESSED_BZIP2] = {"bzip2", bzip2_start, bzip2_step},
};

/* pzstd opens its files with a skippable frame. */
static bool zstd_probe(struct cursor head)
{
	uint32_t magic = cursor_u32(&head);
	return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

/* Text may open with "BZh" too, so the mark of a block or of the end must follow. */
static bool bzip2_probe(struct cursor head)
{
	struct cursor mark = cursor_at(head, 4);
	return cursor_starts_with(head, "BZh", 3) &&
	       (cursor_starts_with(mark, "1AY&SY", 6) || cursor_starts_with(mark, "\x17\x72\x45\x38\x50\x90", 6));
}

const char *const compression_suffixes[] = {"", ".gz", ".zst", ".xz", ".bz2"};

enum compression compression_by_suffix(const char *path)
{
	enum compression kind = COMPRESSED_BZIP2;
	while (kind != NOT_COMPRESSED && !text_ends_with(path, compression_suffixes[kind]))
		kind--;
	return kind;
}

char *compression_plain_path(const char *path)
{
	return xstrndup(path, strlen(path) - strlen(compression_suffixes[compression_by_suffix(path)]));
}

enum compression compression_probe(struct cursor head)
{
	if (gzip_probe(head))
		return COMPRESSED_GZIP;
	if (zstd_probe(head))
		return COMPRESSED_ZSTD;
	if (cursor_starts_with(head, "\3757zXZ", 6))
		return COMPRESSED_XZ;
	return bzip2_probe(head) ? COMPRESSED_BZIP2 : NOT_COMPRESSED;
}

/* Leaves the decoder without input only at the end. */
static bool refill(struct decoder *decoder, struct error *err)
{
	if (decoder->used < decoder->filled || decoder->has_ended)
		return true;
	decoder->used = decoder->filled = 0;
	bool ok = decoder->compressed.read(decoder->compressed.context, decoder->input, sizeof decoder->input,
					   &decoder->filled, err);
	decoder->has_ended = !decoder->filled;
	return ok;
}

/* Passes over padding. Stays outside a frame only at the end. */
static bool find_frame(struct decoder *decoder, struct error *err)
{
	while (!decoder->is_in_frame && !decoder->has_ended) {
		if (!refill(decoder, err))
			return false;
		while (decoder->used < decoder->filled && !decoder->input[decoder->used])
			decoder->used++;
		decoder->is_in_frame = decoder->used < decoder->filled;
		if (decoder->is_in_frame)
			decoder->codec->start_frame(decoder);
	}
	return true;
}

static bool decoder_read(void *context, void *buffer, size_t size, size_t *got, struct error *err)
{
	struct decoder *decoder = context;
	const char *format = decoder->codec->name;
	for (*got = 0; !*got;) {
		if (!find_frame(decoder, err) || !refill(decoder, err))
			return false;
		if (!decoder->is_in_frame)
			return true;
		enum step_result result = decoder->codec->step(decoder, buffer, size, got);
		decoder->is_in_frame = result != STEP_ENDS_FRAME;
		if (result == STEP_DAMAGED)
			return error_set(err, ERR_CORRUPT, "the %s stream is damaged", format);
		if (result == STEP_WINDOW_TOO_LARGE)
			return error_set(err, ERR_TOO_LARGE,
					 "%s: its %s window is larger than the limit of %d MiB; decompress it first",
					 decoder->name, format, MAX_WINDOW_SIZE >> 20);
		if (decoder->is_in_frame && decoder->has_ended && !*got)
			return error_set(err, ERR_CORRUPT, "the %s stream is cut short", format);
	}
	return true;
}

static void decoder_close(void *context)
{
	struct decoder *decoder = context;
	ZSTD_freeDStream(decoder->zstd);
	lzma_end(&decoder->xz);
	if (decoder->bzip2.state)
		BZ2_bzDecompressEnd(&decoder->bzip2);
	decoder->compressed.close(decoder->compressed.context);
	free(decoder);
}

struct stream decompressing_stream(enum compression kind, struct stream compressed, const char *name)
{
	if (kind == COMPRESSED_GZIP)
		return gzip_stream(compressed);
	struct decoder *decoder = xcalloc(1, sizeof *decoder);
	decoder->codec = &codecs[kind];
	decoder->name = name;
	decoder->compressed = compressed;
	return (struct stream){decoder_read, decoder_close, decoder};
}
