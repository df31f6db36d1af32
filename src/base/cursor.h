/*
 * Bounds-checked reading of untrusted bytes. A cursor stays failed after its first short read, and then gives zeros.
 * Read a record's fields, then test `failed` once before using any. A loop over a count from the file tests it on
 * every pass.
 */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *data;
	size_t size, pos;
	bool failed;
	bool big_endian;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){.data = data ? data : (const void *)"", .size = data ? size : 0};
}

static inline size_t cursor_left(const struct cursor *c)
{
	return c->failed ? 0 : c->size - c->pos;
}

/* The next `n` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *c, uint64_t n)
{
	if (c->failed || n > c->size - c->pos) {
		c->failed = true;
		return NULL;
	}
	const uint8_t *start = c->data + c->pos;
	c->pos += (size_t)n;
	return start;
}

static inline void cursor_skip(struct cursor *c, uint64_t n)
{
	(void)cursor_take(c, n);
}

static inline void cursor_seek(struct cursor *c, uint64_t pos)
{
	if (c->failed || pos > c->size)
		c->failed = true;
	else
		c->pos = (size_t)pos;
}

/* Takes the next `n` bytes as a cursor of their own. If they are not there, both cursors fail. */
static inline struct cursor cursor_split(struct cursor *c, uint64_t n)
{
	const uint8_t *start = cursor_take(c, n);
	/* In one piece: GCC builds a patched one in memory, and copying that stalls the processor. */
	return (struct cursor){start ? start : (const uint8_t *)"", start ? (size_t)n : 0, 0, c->failed, c->big_endian};
}

/* As cursor_split, for `count` items whose total size might overflow. */
static inline struct cursor cursor_split_array(struct cursor *c, uint64_t count, uint64_t item_size)
{
	uint64_t size;
	return cursor_split(c, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* A copy of the cursor, placed at `pos`. */
static inline struct cursor cursor_at(struct cursor c, uint64_t pos)
{
	cursor_seek(&c, pos);
	return c;
}

/* The `size` bytes at `pos`, as a cursor of their own. */
static inline struct cursor cursor_range(struct cursor c, uint64_t pos, uint64_t size)
{
	cursor_seek(&c, pos);
	return cursor_split(&c, size);
}

static inline bool cursor_starts_with(struct cursor c, const void *bytes, size_t size)
{
	const uint8_t *start = cursor_take(&c, size);
	return start && memcmp(start, bytes, size) == 0;
}

static inline bool cursor_swaps(const struct cursor *c)
{
	return c->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	const uint8_t *p = cursor_take(c, 1);
	return p ? *p : 0;
}

#define DEFINE_CURSOR_READ(bits)                                               \
	static inline uint##bits##_t cursor_u##bits(struct cursor *c)          \
	{                                                                      \
		uint##bits##_t value = 0;                                      \
		const uint8_t *p = cursor_take(c, sizeof value);               \
		if (p)                                                         \
			memcpy(&value, p, sizeof value);                       \
		return cursor_swaps(c) ? __builtin_bswap##bits(value) : value; \
	}
/* cursor_u16, cursor_u32 and cursor_u64, in the cursor's byte order. */
DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)
#undef DEFINE_CURSOR_READ

/* A pointer-sized word of 4 or 8 bytes. */
static inline uint64_t cursor_word(struct cursor *c, unsigned size)
{
	return size == 8 ? cursor_u64(c) : cursor_u32(c);
}

/* Unsigned LEB128, which is also protobuf's varint. */
static inline uint64_t cursor_uleb(struct cursor *c)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(c);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	c->failed = true;
	return 0;
}

/* 1 to 16 hex digits, with or without 0x. strtoull needs a NUL, and is slow on lists of 100,000 lines. */
static inline uint64_t cursor_hex(struct cursor *c)
{
	if (cursor_starts_with(*c, "0x", 2) || cursor_starts_with(*c, "0X", 2))
		cursor_skip(c, 2);
	const uint8_t *text = c->data + c->pos;
	uint64_t value = 0;
	size_t digits = 0;
	/* Letters have bit 6 set, and count from 1 in their low bits. */
	for (size_t left = cursor_left(c); digits < left && isxdigit(text[digits]); digits++)
		value = value << 4 | (uint64_t)((text[digits] & 0xf) + 9 * (text[digits] >> 6));
	cursor_skip(c, digits);
	c->failed |= !digits || digits > 16;
	return c->failed ? 0 : value;
}

/* A NUL-terminated string, in place. Without a NUL the cursor fails and gives "". */
static inline const char *cursor_string(struct cursor *c)
{
	const uint8_t *start = c->data + c->pos;
	const uint8_t *end = cursor_left(c) ? memchr(start, 0, cursor_left(c)) : NULL;
	cursor_skip(c, end ? (uint64_t)(end - start) + 1 : UINT64_MAX);
	return end ? (const char *)start : "";
}

/* Takes a line that ends with LF, CRLF, a lone CR or the last byte, and gives it without that ending. */
static inline struct cursor cursor_line(struct cursor *c)
{
	const uint8_t *text = c->data + c->pos;
	size_t length = 0;
	for (size_t left = cursor_left(c); length < left && text[length] != '\n' && text[length] != '\r';)
		length++;
	struct cursor line = cursor_split(c, length);
	cursor_skip(c, cursor_starts_with(*c, "\r\n", 2) ? 2 : cursor_left(c) > 0);
	return line;
}

/* From the first place where `text` occurs to the end, or empty. */
static inline struct cursor cursor_find(struct cursor c, const char *text)
{
	size_t length = strlen(text);
	for (size_t at = c.pos; c.size - at >= length; at++) {
		const uint8_t *start = memchr(c.data + at, (unsigned char)*text, c.size - at - length + 1);
		if (!start)
			break;
		at = (size_t)(start - c.data);
		if (memcmp(start, text, length) == 0)
			return cursor_over(start, c.size - at);
	}
	return cursor_over(NULL, 0);
}
