/* What the decoders of MS-XCA's three formats share. */
#pragma once

#include "base/cursor.h"

/* Copies go in steps of this size where there is room to overshoot. */
enum { LZ77_STRIDE = 32 };

/* `room` is the space from `to` on, and at least `length`. */
static inline void lz77_copy_match(uint8_t *to, size_t distance, size_t length, size_t room)
{
	const uint8_t *from = to - distance;
	bool may_overshoot = room - length >= LZ77_STRIDE;
	if (may_overshoot && distance >= LZ77_STRIDE) {
		for (size_t i = 0; i < length; i += LZ77_STRIDE)
			memcpy(to + i, from + i, LZ77_STRIDE);
	} else if (may_overshoot && distance >= sizeof(uint64_t)) {
		for (size_t i = 0; i < length; i += sizeof(uint64_t))
			memcpy(to + i, from + i, sizeof(uint64_t));
	} else {
		for (size_t i = 0; i < length; i++)
			to[i] = from[i];
	}
}
