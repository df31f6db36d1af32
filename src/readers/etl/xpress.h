/* Plain LZ77 XPRESS, which compresses the buffers of an ETW trace. */
#pragma once

#include "base/cursor.h"

/*
 * Fills exactly `out_size` bytes; input left over is ignored. Returns false, with `out` holding nothing of use, if the
 * input ends first or a match reaches outside the output. Any thread may call it.
 */
bool xpress_decompress(struct cursor in, uint8_t *out, size_t out_size);
