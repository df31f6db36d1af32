#include "readers/etl/xpress.h"

#include "readers/etl/lz77.h"

enum { NO_HALF_BYTE = 16 };

/* Flags are kept in the top bits of a word, followed by one set bit that marks their end. */
#define NO_FLAGS (UINT64_C(1) << 63)

static inline uint64_t match_length(struct cursor *in, unsigned token, unsigned *saved_half)
{
	if ((token & 7) < 7)
		return (token & 7) + 3;
	unsigned half = *saved_half;
	*saved_half = NO_HALF_BYTE;
	if (half == NO_HALF_BYTE) {
		unsigned both = cursor_u8(in);
		half = both & 15;
		*saved_half = both >> 4;
	}
	if (half < 15)
		return half + 10;
	unsigned byte = cursor_u8(in);
	if (byte < 255)
		return byte + 25;
	uint64_t wide = cursor_u16(in);
	return (wide ? wide : cursor_u32(in)) + 3;
}

/* A flag word has 32 bits, so no run of literals is longer than a stride. */
static inline bool copy_literals(struct cursor *in, uint8_t *to, size_t count, size_t room)
{
	bool may_overshoot = room >= LZ77_STRIDE && cursor_left(in) >= LZ77_STRIDE;
	const uint8_t *from = cursor_take(in, count);
	if (!from)
		return false;
	if (may_overshoot)
		memcpy(to, from, LZ77_STRIDE);
	else
		memcpy(to, from, count);
	return true;
}

bool xpress_decompress(struct cursor in, uint8_t *out, size_t out_size)
{
	struct cursor rest = cursor_over(in.data + in.pos, cursor_left(&in));
	uint64_t flags = NO_FLAGS;
	unsigned saved_half = NO_HALF_BYTE;
	size_t done = 0;
	while (done < out_size) {
		if (flags == NO_FLAGS)
			flags = (uint64_t)cursor_u32(&rest) << 32 | NO_FLAGS >> 32;
		size_t room = out_size - done;
		size_t literals = (size_t)__builtin_clzll(flags);
		if (literals) {
			size_t count = literals < room ? literals : room;
			if (!copy_literals(&rest, out + done, count, room))
				return false;
			done += count;
			flags <<= literals;
			continue;
		}
		flags <<= 1;
		unsigned token = cursor_u16(&rest);
		size_t distance = (token >> 3) + 1;
		uint64_t length = match_length(&rest, token, &saved_half);
		if (rest.failed || distance > done || length > room)
			return false;
		lz77_copy_match(out + done, distance, (size_t)length, room);
		done += (size_t)length;
	}
	return true;
}
