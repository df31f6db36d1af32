/*
 * The data is a series of chunks, each of which stands for 4 KiB and refers only to itself. In a compressed chunk, a
 * byte of flags tells which of the next eight items are literals and which are matches.
 */
#include "readers/etl/lznt1.h"

#include "base/macros.h"
#include "readers/etl/lz77.h"

enum { CHUNK_SIZE = 4096, HEADER_SIZE_MASK = 0xfff, HEADER_COMPRESSED = 0x8000, MIN_MATCH = 3 };

/* A match has 16 bits. Its distance takes as many as reach the chunk's start, but at least 4; its length the rest. */
static unsigned length_bits(size_t done)
{
	return done <= 16 ? 12 : (unsigned)__builtin_clz((unsigned)done - 1) - 16;
}

static bool expand_chunk(struct cursor in, uint8_t *out, size_t room, size_t *done)
{
	for (unsigned flags = 1; *done < room && cursor_left(&in); flags >>= 1) {
		if (flags == 1) /* only the bit that marks their end is left */
			flags = cursor_u8(&in) | 0x100U;
		if (!(flags & 1)) {
			if (cursor_left(&in))
				out[(*done)++] = cursor_u8(&in);
			continue;
		}
		if (!cursor_left(&in))
			break;
		unsigned token = cursor_u16(&in), bits = length_bits(*done);
		size_t distance = (token >> bits) + 1, length = (token & ((1U << bits) - 1)) + MIN_MATCH;
		if (in.failed || distance > *done || length > room - *done)
			return false;
		lz77_copy_match(out + *done, distance, length, room - *done);
		*done += length;
	}
	return true;
}

bool lznt1_decompress(struct cursor in, uint8_t *out, size_t out_size)
{
	for (size_t start = 0; start < out_size; start += CHUNK_SIZE) {
		unsigned header = cursor_u16(&in);
		struct cursor chunk = cursor_split(&in, (header & HEADER_SIZE_MASK) + 1);
		if (!header || in.failed)
			return false;
		size_t room = MIN(out_size - start, (size_t)CHUNK_SIZE), done = 0;
		if (!(header & HEADER_COMPRESSED)) {
			done = MIN(room, chunk.size);
			memcpy(out + start, chunk.data, done);
		} else if (!expand_chunk(chunk, out + start, room, &done)) {
			return false;
		}
		/* Windows fills up a short chunk with zeros, unless it is the last. */
		if (done < room && start + room == out_size)
			return false;
		memset(out + start + done, 0, room - done);
	}
	return true;
}
