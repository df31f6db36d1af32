/*
 * The data is a series of blocks, each for 64 KiB of output. A block opens with the lengths of a canonical Huffman code
 * for 256 literals and 256 kinds of match. Its bits follow in 16-bit words, from the top bit down. The extra bytes of a
 * long match lie between those words, wherever a reader that holds 16 to 32 bits has got to, so the amount of
 * read-ahead is part of the format. A match may reach back into earlier blocks, and may run past its block's end.
 */
#include "readers/etl/xpress_huffman.h"

#include "base/macros.h"
#include "readers/etl/lz77.h"

enum { BLOCK_SIZE = 1 << 16, LITERALS = 256, SYMBOLS = 512, MAX_BITS = 15, QUICK_BITS = 11, MIN_MATCH = 3 };

/* Codes are compared as MAX_BITS bits, padded on the right. In that form, longer codes are larger. */
struct huffman_code {
	uint16_t quick[1 << QUICK_BITS]; /* by the leading bits: symbol << 4 | length, or 0 for a longer code */
	uint32_t end[MAX_BITS + 1];      /* of the codes of each length */
	uint16_t first[MAX_BITS + 1];    /* where each length starts in `symbols` */
	uint16_t symbols[SYMBOLS];       /* in the order of their codes */
};

struct bit_reader {
	struct cursor in;
	uint32_t bits;
	int spare; /* how many of them are valid beyond the top 16 */
};

static unsigned code_length(const uint8_t *lengths, unsigned symbol)
{
	return lengths[symbol / 2] >> (symbol % 2 * 4) & 15;
}

static void fill_quick_table(struct huffman_code *code, const uint8_t *lengths)
{
	size_t filled = 0;
	for (unsigned i = 0; i < code->first[QUICK_BITS + 1]; i++) {
		unsigned symbol = code->symbols[i], length = code_length(lengths, symbol);
		for (unsigned copies = 1U << (QUICK_BITS - length); copies; copies--)
			code->quick[filled++] = (uint16_t)(symbol << 4 | length);
	}
}

/* False unless every run of bits starts with exactly one code. */
static bool build_code(struct huffman_code *code, const uint8_t *lengths)
{
	memset(code, 0, sizeof *code);
	uint16_t counts[MAX_BITS + 1] = {0}, placed[MAX_BITS + 1] = {0};
	for (unsigned symbol = 0; symbol < SYMBOLS; symbol++)
		counts[code_length(lengths, symbol)]++;
	counts[0] = 0;
	for (unsigned length = 1; length <= MAX_BITS; length++) {
		code->end[length] = code->end[length - 1] + ((uint32_t)counts[length] << (MAX_BITS - length));
		code->first[length] = (uint16_t)(code->first[length - 1] + counts[length - 1]);
	}
	if (code->end[MAX_BITS] != 1U << MAX_BITS)
		return false;
	for (unsigned symbol = 0; symbol < SYMBOLS; symbol++) {
		unsigned length = code_length(lengths, symbol);
		if (length)
			code->symbols[code->first[length] + placed[length]++] = (uint16_t)symbol;
	}
	fill_quick_table(code, lengths);
	return true;
}

static inline void drop_bits(struct bit_reader *reader, unsigned count)
{
	reader->bits <<= count;
	reader->spare -= (int)count;
	if (reader->spare < 0) {
		reader->bits |= (uint32_t)cursor_u16(&reader->in) << -reader->spare;
		reader->spare += 16;
	}
}

static inline unsigned read_symbol(struct bit_reader *reader, const struct huffman_code *code)
{
	unsigned entry = code->quick[reader->bits >> (32 - QUICK_BITS)];
	if (entry) {
		drop_bits(reader, entry & 15);
		return entry >> 4;
	}
	uint32_t padded = reader->bits >> (32 - MAX_BITS);
	unsigned length = QUICK_BITS + 1;
	while (length < MAX_BITS && padded >= code->end[length])
		length++;
	drop_bits(reader, length);
	return code->symbols[code->first[length] + ((padded - code->end[length - 1]) >> (MAX_BITS - length))];
}

static inline uint64_t read_match_length(struct cursor *in, unsigned symbol)
{
	if ((symbol & 15) < 15)
		return (symbol & 15) + MIN_MATCH;
	unsigned byte = cursor_u8(in);
	if (byte < 255)
		return byte + 15 + MIN_MATCH;
	uint64_t wide = cursor_u16(in);
	wide = wide ? wide : cursor_u32(in);
	in->failed |= wide < 15;
	return wide + MIN_MATCH;
}

static inline size_t read_match_distance(struct bit_reader *reader, unsigned symbol)
{
	unsigned count = symbol >> 4 & 15;
	size_t distance = (size_t)((UINT64_C(1) << 32 | reader->bits) >> (32 - count));
	drop_bits(reader, count);
	return distance;
}

static bool expand_block(struct cursor *in, uint8_t *out, size_t out_size, size_t *position)
{
	struct huffman_code code;
	const uint8_t *lengths = cursor_take(in, SYMBOLS / 2);
	if (!lengths || !build_code(&code, lengths))
		return false;
	struct bit_reader reader = {.in = *in, .spare = 16};
	reader.bits = (uint32_t)cursor_u16(&reader.in) << 16;
	reader.bits |= cursor_u16(&reader.in);
	size_t done = *position, end = done + MIN(out_size - done, (size_t)BLOCK_SIZE);
	while (done < end) {
		unsigned symbol = read_symbol(&reader, &code);
		if (symbol < LITERALS) {
			out[done++] = (uint8_t)symbol;
			continue;
		}
		uint64_t length = read_match_length(&reader.in, symbol);
		size_t distance = read_match_distance(&reader, symbol);
		if (reader.in.failed || distance > done || length > out_size - done)
			return false;
		lz77_copy_match(out + done, distance, (size_t)length, out_size - done);
		done += (size_t)length;
	}
	*position = done;
	*in = reader.in;
	return !in->failed;
}

bool xpress_huffman_decompress(struct cursor in, uint8_t *out, size_t out_size)
{
	for (size_t done = 0; done < out_size;)
		if (!expand_block(&in, out, out_size, &done))
			return false;
	return true;
}
