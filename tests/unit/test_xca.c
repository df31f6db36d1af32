/* The examples of MS-XCA, sections 3.2 and 3.3, and the edges of both formats. */
#include "unit.h"

#include "base/memory.h"
#include "readers/etl/lznt1.h"
#include "readers/etl/xpress_huffman.h"

enum { TABLE_SIZE = 256 };
typedef bool decoder(struct cursor in, uint8_t *out, size_t out_size);

static bool decodes(decoder *decode, const uint8_t *in, size_t in_size, size_t size)
{
	AUTO_FREE uint8_t *out = xmalloc(size);
	return decode(cursor_over(in, in_size), out, size);
}

static void assert_repeats(decoder *decode, const uint8_t *in, size_t in_size, const char *text, size_t period,
			   size_t size)
{
	AUTO_FREE uint8_t *out = xmalloc(size);
	assert_true(decode(cursor_over(in, in_size), out, size));
	for (size_t i = 0; i < size; i++)
		assert_int_equal(out[i], text[i % period]);
}

TEST(huffman_example_of_literals)
{
	uint8_t in[TABLE_SIZE + 20] = {[48] = 0x50, [59] = 0x45, 0x44, 0x04, [128] = 0x04};
	const uint8_t bits[] = {0xd8, 0x52, 0x3e, 0xd7, 0x94, 0x11, 0x5b, 0xe9,
				0x19, 0x5f, 0xf9, 0xd6, 0x7c, 0xdf, 0x8d, 0x04};
	memset(in + 49, 0x55, 10);
	memcpy(in + TABLE_SIZE, bits, sizeof bits);
	assert_repeats(xpress_huffman_decompress, in, sizeof in, "abcdefghijklmnopqrstuvwxyz", 26, 26);
}

#define ABC_THEN_A_LONG_MATCH [48] = 0x30, 0x23, [128] = 0x02, [143] = 0x20, [TABLE_SIZE] = 0xa8, 0xdc, 0, 0

TEST(huffman_example_of_a_match)
{
	uint8_t in[] = {ABC_THEN_A_LONG_MATCH, 0xff, 0x26, 0x01};
	assert_repeats(xpress_huffman_decompress, in, sizeof in, "abc", 3, 300);
	assert_false(decodes(xpress_huffman_decompress, in, sizeof in, 299));
	for (size_t cut = 0; cut < sizeof in; cut++)
		assert_false(decodes(xpress_huffman_decompress, in, cut, 300));
	in[0] = 0x0f; /* one code too many */
	assert_false(decodes(xpress_huffman_decompress, in, sizeof in, 300));
	in[0] = in[128] = 0; /* one too few */
	assert_false(decodes(xpress_huffman_decompress, in, sizeof in, 300));
}

TEST(a_huffman_match_may_pass_the_end_of_its_block)
{
	const uint8_t in[] = {ABC_THEN_A_LONG_MATCH, 0xff, 0, 0, 0, 0, 2, 0};
	assert_repeats(xpress_huffman_decompress, in, sizeof in, "abc", 3, 6 + (2 << 16));
	assert_false(decodes(xpress_huffman_decompress, in, sizeof in, 7 + (2 << 16)));
}

TEST(lznt1_example)
{
	const uint8_t in[] = {0x38, 0xb0, 0x88, 0x46, 0x23, 0x20, 0x00, 0x20, 0x47, 0x20, 0x41, 0x00, 0x10, 0xa2, 0x47,
			      0x01, 0xa0, 0x45, 0x20, 0x44, 0x00, 0x08, 0x45, 0x01, 0x50, 0x79, 0x00, 0xc0, 0x45, 0x20,
			      0x05, 0x24, 0x13, 0x88, 0x05, 0xb4, 0x02, 0x4a, 0x44, 0xef, 0x03, 0x58, 0x02, 0x8c, 0x09,
			      0x16, 0x01, 0x48, 0x45, 0x00, 0xbe, 0x00, 0x9e, 0x00, 0x04, 0x01, 0x18, 0x90, 0x00};
	const char text[] = "F# F# G A A G F# E D D E F# F# E E F# F# G A A G F# E D D E F# E D D E E F# D E F# G F# "
			    "D E F# G F# E D E A F# F# G A A G F# E D D E F# E D D";
	assert_repeats(lznt1_decompress, in, sizeof in, text, sizeof text, sizeof text);
	assert_false(decodes(lznt1_decompress, in, sizeof in, sizeof text + 1));
	for (size_t cut = 0; cut < sizeof in; cut++)
		assert_false(decodes(lznt1_decompress, in, cut, sizeof text));
}

TEST(lznt1_chunks_stand_alone)
{
	const char padded[4096] = "a";
	const uint8_t short_chunks[] = {0x01, 0xb0, 0, 'a', 0x00, 0x30, 'a'};
	assert_repeats(lznt1_decompress, short_chunks, sizeof short_chunks, padded, sizeof padded, 4097);
	const uint8_t reaches_back[] = {0x01, 0xb0, 0, 'a', 0x02, 0xb0, 1, 0, 0};
	assert_false(decodes(lznt1_decompress, reaches_back, sizeof reaches_back, 4099));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(huffman_example_of_literals),
		cmocka_unit_test(huffman_example_of_a_match),
		cmocka_unit_test(a_huffman_match_may_pass_the_end_of_its_block),
		cmocka_unit_test(lznt1_example),
		cmocka_unit_test(lznt1_chunks_stand_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
