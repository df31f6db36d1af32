/*
 * Gzip, in both directions. libdeflate is the faster library but needs all its data in memory, so it takes small
 * inputs and all output, and zlib takes inputs that must be streamed.
 */
#pragma once

#include "base/cursor.h"
#include "base/stream.h"
#include "base/vec.h"

/* The largest compressed size that is worth reading whole for gzip_decompress_small. */
enum { GZIP_SMALL_SIZE = 4 << 20 };

bool gzip_probe(struct cursor head);
/* Decompresses all the gzip members of `compressed`, which it takes over. */
struct stream gzip_stream(struct stream compressed);
/* Decompresses one small, undamaged member at once. False, leaving `out` empty, for anything else. */
bool gzip_decompress_small(struct cursor in, byte_vec *out);

/*
 * Many readers stop after a file's first gzip member. To write a single one on several threads, compress its parts
 * apart, then write the header, the parts in order, and the trailer.
 */
struct gzip_part {
	byte_vec bytes;
	uint32_t checksum; /* this and the size are of the data before compression */
	size_t size;
};

enum { GZIP_HEADER_SIZE = 10, GZIP_TRAILER_SIZE = 8 };

extern const uint8_t gzip_header[GZIP_HEADER_SIZE];

/* Zeroed before the first part. */
struct gzip_trailer {
	uint32_t checksum, size;
};

/* Levels run from 1, the fastest, to 12. The member's last part costs a third less than another of its size. */
struct gzip_part gzip_compress_part(const void *data, size_t size, int level, bool is_last);
void gzip_trailer_add(struct gzip_trailer *trailer, const struct gzip_part *part);
void gzip_trailer_pack(struct gzip_trailer trailer, uint8_t bytes[GZIP_TRAILER_SIZE]);
