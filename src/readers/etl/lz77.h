/* What the decoders of MS-XCA's three formats share. */
#pragma once

#include "base/cursor.h"

/* Copies go in steps of this size where there is room to overshoot. */
enum { LZ77_STRIDE = 32 };

/* The two may overlap: all is read before any is written. */
static inline void lz77_copy_stride(uint8_t *to, const uint8_t *from)
{
	uint8_t low[LZ77_STRIDE / 2], high[LZ77_STRIDE / 2];
	memcpy(low, from, sizeof low);
	memcpy(high, from + sizeof low, sizeof high);
	memcpy(to, low, sizeof low);
	memcpy(to + sizeof low, high, sizeof high);
}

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
