#pragma once

#include "base/source.h"

bool gzip_probe(struct cursor head);
/* Expands all the gzip members of `compressed`, which it takes over. */
struct stream gzip_stream(struct source *compressed);
/* Expands a small, sound file at once, which is quicker than a stream. False, leaving `out` empty, for any other. */
bool gzip_decompress_small(struct source *compressed, byte_vec *out);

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
