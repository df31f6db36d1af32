/* Writes what cursor_uleb reads. */
#pragma once

#include <stdint.h>

enum { LONGEST_VARINT = 10 };

/* Returns its end. */
static inline uint8_t *put_varint(uint8_t *next, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8_t)(value | 0x80);
	*next++ = (uint8_t)value;
	return next;
}
