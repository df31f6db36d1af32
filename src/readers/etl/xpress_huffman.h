/* LZ77+Huffman (MS-XCA 2.2), which compresses a .diagsession's resources and some traces' buffers. */
#pragma once

#include "base/cursor.h"

/* As xpress_decompress. */
bool xpress_huffman_decompress(struct cursor in, uint8_t *out, size_t out_size);
