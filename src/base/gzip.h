#pragma once

#include "base/source.h"

bool gzip_probe(struct cursor head);
/* Expands all the gzip members of `compressed`, which it takes over. */
struct stream gzip_stream(struct source *compressed);
/* Expands a small, sound file at once, which is quicker than a stream. False, leaving `out` empty, for any other. */
bool gzip_expand_small(struct source *compressed, byte_vec *out);
/* Appends one gzip member. Members may be joined. Levels run from 1, the fastest, to 12. */
void gzip_compress(const void *data, size_t size, int level, byte_vec *out);
