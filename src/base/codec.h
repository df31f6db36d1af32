/*
 * Writes or reads a run of varints and byte strings. One function describes a structure for both directions, so that
 * its writer and its reader cannot disagree. As with a cursor, reading past the end fails the codec and gives zeros.
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/vec.h"

struct codec {
	byte_vec *out; /* NULL when reading */
	struct cursor in;
};

/* Each of these writes its argument and returns it, or returns what it read. */
uint64_t codec_number(struct codec *c, uint64_t value);
/* Of things that take at least `least_size` bytes each, which bounds what is read. */
size_t codec_count(struct codec *c, size_t count, size_t least_size);
double codec_double(struct codec *c, double value);
/* What is read points into the input. */
struct cursor codec_bytes(struct codec *c, const void *data, size_t size);
/* NULL stays NULL. What is read is copied to `storage`. */
const char *codec_text(struct codec *c, const char *text, struct arena *storage);
/* For a string that the structure owns. It must not be NULL when writing, and is not after reading. */
void codec_owned_text(struct codec *c, char **text);
/* In place, and quicker than one by one. */
void codec_numbers(struct codec *c, uint32_t *values, size_t count);

/* For an integer, an enum or a bool. */
#define CODEC_FIELD(c, field) ((field) = (__typeof__(field))codec_number(c, (uint64_t)(field)))

/* When reading, fills an empty array with as many zeroed items as were written. */
#define CODEC_LENGTH(c, vec, least_size)                                      \
	do {                                                                  \
		size_t length_ = codec_count(c, (vec)->count, least_size);    \
		if (!(c)->out) {                                              \
			vec_reserve(vec, length_);                            \
			memset((vec)->items, 0, length_ *vec_item_size(vec)); \
			(vec)->count = length_;                               \
		}                                                             \
	} while (0)
