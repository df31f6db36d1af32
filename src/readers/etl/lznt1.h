/* LZNT1 (MS-XCA 2.5), one of the ways to compress the buffers of an ETW trace. */
#pragma once

#include "base/cursor.h"

/* As xpress_decompress. */
bool lznt1_decompress(struct cursor in, uint8_t *out, size_t out_size);
