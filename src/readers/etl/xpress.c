/*
 * A word of flags tells which of the next 32 items are literals and which are matches. A match is a 16-bit token with
 * its distance and length. A length that does not fit there goes on in half a byte, whose other half is saved for the
 * next such match, and then in whole bytes.
 */
#include "readers/etl/xpress.h"

#include "base/macros.h"
#include "readers/etl/lz77.h"

enum { NO_HALF_BYTE = 16 };

/* Flags are kept in the top bits of a word, followed by one set bit that marks their end. */
#define NO_FLAGS (UINT64_C(1) << 63)

struct xpress {
	struct cursor in;
	uint64_t flags;
	unsigned saved_half;
	size_t done;
};

static inline uint64_t take_flags(struct cursor *in)
{
	return (uint64_t)cursor_u32(in) << 32 | NO_FLAGS >> 32;
}

__attribute__((always_inline)) static inline uint64_t match_length(struct cursor *in, unsigned token,
								   unsigned *saved_half)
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

/*
 * Each step is a run of literals and a match. Far from both ends, they are copied in whole strides with few checks: a
 * run is at most a stride long, and what follows it in the input is shorter than one.
 */
static bool expand_far_from_ends(struct xpress *x, uint8_t *out, size_t out_size)
{
	enum { MARGIN = 2 * LZ77_STRIDE };
	if (x->in.size < MARGIN || out_size < MARGIN)
		return true;
	const uint8_t *in = x->in.data, *last_in = in + x->in.size - MARGIN;
	uint8_t *to = out, *last_to = out + out_size - MARGIN;
	uint64_t flags = NO_FLAGS;
	unsigned saved_half = NO_HALF_BYTE;
	while (in <= last_in && to <= last_to) {
		unsigned literals = (unsigned)__builtin_clzll(flags);
		memcpy(to, in, LZ77_STRIDE);
		to += literals;
		flags <<= literals;
		struct cursor step = cursor_over(in + literals, LZ77_STRIDE);
		if (flags == NO_FLAGS) {
			flags = take_flags(&step);
			in = step.data + step.pos;
			continue;
		}
		flags <<= 1;
		unsigned token = cursor_u16(&step);
		size_t distance = (token >> 3) + 1;
		uint64_t length = match_length(&step, token, &saved_half);
		in = step.data + step.pos;
		if (distance > (size_t)(to - out))
			return false;
		if (length <= MIN(distance, (size_t)LZ77_STRIDE))
			lz77_copy_stride(to, to - distance);
		else if (length <= (size_t)(out + out_size - to))
			lz77_copy_match(to, distance, (size_t)length, (size_t)(out + out_size - to));
		else
			return false;
		to += length;
	}
	*x = (struct xpress){cursor_at(x->in, (size_t)(in - x->in.data)), flags, saved_half, (size_t)(to - out)};
	return true;
}

static bool expand_item(struct xpress *x, uint8_t *out, size_t out_size)
{
	if (x->flags == NO_FLAGS)
		x->flags = take_flags(&x->in);
	bool is_match = x->flags >> 63;
	x->flags <<= 1;
	if (!is_match) {
		out[x->done++] = cursor_u8(&x->in);
		return !x->in.failed;
	}
	unsigned token = cursor_u16(&x->in);
	uint64_t length = match_length(&x->in, token, &x->saved_half);
	size_t distance = (token >> 3) + 1, room = out_size - x->done;
	if (x->in.failed || distance > x->done || length > room)
		return false;
	lz77_copy_match(out + x->done, distance, (size_t)length, room);
	x->done += (size_t)length;
	return true;
}

bool xpress_decompress(struct cursor in, uint8_t *out, size_t out_size)
{
	struct xpress x = {
		.in = cursor_over(in.data + in.pos, cursor_left(&in)), .flags = NO_FLAGS, .saved_half = NO_HALF_BYTE};
	bool ok = expand_far_from_ends(&x, out, out_size);
	while (ok && x.done < out_size)
		ok = expand_item(&x, out, out_size);
	return ok;
}
