/* Protobuf by hand, for samples and locations. They are nearly all of a large profile, and protobuf-c walks them twice.
 */
#pragma once

#include "base/varint.h"
#include "base/vec.h"
#include "profile/pprof_schema.h"

enum { LENGTH_DELIMITED = 2, LONGEST_FIELD = 1 + LONGEST_VARINT };

/* 0 is left out. */
static inline uint8_t *put_number(uint8_t *next, unsigned field, uint64_t value)
{
	*next = (uint8_t)(field << 3);
	return value ? put_varint(next + 1, value) : next;
}

/* Returns where the field's content starts. There must be room for that and LONGEST_FIELD bytes more. */
static inline uint8_t *start_field(uint8_t *next, unsigned field)
{
	*next = (uint8_t)(field << 3 | LENGTH_DELIMITED);
	return next + 2;
}

/* Most lengths take the one byte that was left for them. Returns the field's end. */
static inline uint8_t *end_field(uint8_t *content, const uint8_t *end)
{
	size_t size = (size_t)(end - content), extra = 0;
	for (size_t rest = size >> 7; rest; rest >>= 7)
		extra++;
	if (extra)
		memmove(content + extra, content, size);
	return put_varint(content - 1, size) + size;
}

static inline uint8_t *room_in(byte_vec *out, size_t size)
{
	vec_reserve(out, out->count + size);
	return out->items + out->count;
}

/* Appends the key and length of a field, and returns room for its content. */
static inline uint8_t *open_field(byte_vec *out, unsigned field, size_t size)
{
	uint8_t *next = put_varint(start_field(room_in(out, LONGEST_FIELD + size), field) - 1, size);
	out->count = (size_t)(next - out->items) + size;
	return next;
}
