#pragma once

#include "base/source.h"

bool gzip_probe(struct cursor head);
/* Expands all the gzip members of `compressed`, which it takes over. */
struct stream gzip_stream(struct source *compressed);
/* Appends one gzip member. Members may be joined. Levels run from 1, the fastest, to 12. */
void gzip_compress(const void *data, size_t size, int level, byte_vec *out);
