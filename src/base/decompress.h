/* Decompression of data that is in memory as a whole. Damaged or cut data is ERR_CORRUPT. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

/* Up to this size, any ratio is fine. */
enum { UNCHECKED_DECOMPRESSION = 256 << 20 };

/*
 * Refuses, as ERR_UNSUPPORTED, an input that all its layers of compression together make larger than one layer of
 * deflate could. That passes any plain gzip or zip file, and bounds the work that a small file can cause.
 */
bool decompression_check(const char *name, uint64_t stored_size, uint64_t decompressed_size, struct error *err);
/* Whether a result of libzstd means bad data. Want of memory ends the process instead. */
bool zstd_found_damage(size_t result);

/*
 * For formats that state the decompressed size. These append exactly `size` bytes to `out` or fail, and refuse a size
 * that `in` is too short to decompress to before they allocate it.
 */
bool decompress_zlib(struct cursor in, uint64_t size, byte_vec *out, struct error *err);
bool decompress_zstd(struct cursor in, uint64_t size, byte_vec *out, struct error *err);

/* Appends one xz stream's content, which may be up to `max_size` bytes. On failure `out` may hold a part of it. */
bool decompress_xz(struct cursor in, size_t max_size, byte_vec *out, struct error *err);
/* The same for one zstd frame. */
bool decompress_zstd_frame(struct cursor in, size_t max_size, byte_vec *out, struct error *err);
