#include "unit.h"

#include <stdlib.h>

#include "readers/etl/xpress.h"

enum { GUARD_SIZE = 64, GUARD_BYTE = 0xA5 };

/* Expands into a new block, or gives NULL. Either way, nothing past the block's `size` may have been written. */
static uint8_t *expand(const uint8_t *in, size_t in_size, size_t size)
{
	uint8_t *out = malloc(size + GUARD_SIZE);
	if (!out)
		abort();
	memset(out, GUARD_BYTE, size + GUARD_SIZE);
	bool ok = xpress_decompress(cursor_over(in, in_size), out, size);
	for (size_t i = 0; i < GUARD_SIZE; i++)
		assert_int_equal(out[size + i], GUARD_BYTE);
	if (ok)
		return out;
	free(out);
	return NULL;
}

static void assert_repeats_abc(const uint8_t *in, size_t in_size, size_t size)
{
	uint8_t *out = expand(in, in_size, size);
	assert_non_null(out);
	for (size_t i = 0; out && i < size; i++)
		assert_int_equal(out[i], "abc"[i % 3]);
	free(out);
	for (size_t cut = 0; cut < in_size; cut++)
		assert_null(expand(in, cut, size));
	assert_null(expand(in, in_size, size - 1));
}

#define ABC_THEN_MATCHES 0xFF, 0xFF, 0xFF, 0x1F, 'a', 'b', 'c'
#define ASSERT_MATCHES_GIVE(length, ...)                              \
	do {                                                          \
		const uint8_t in[] = {ABC_THEN_MATCHES, __VA_ARGS__}; \
		assert_repeats_abc(in, sizeof in, 3 + (length));      \
	} while (0)

TEST(every_form_of_length)
{
	ASSERT_MATCHES_GIVE(9, 0x16, 0);
	ASSERT_MATCHES_GIVE(24, 0x17, 0, 14);
	ASSERT_MATCHES_GIVE(279, 0x17, 0, 15, 254);
	ASSERT_MATCHES_GIVE(297, 0x17, 0, 15, 255, 0x26, 1);
	ASSERT_MATCHES_GIVE(65539, 0x17, 0, 15, 255, 0, 0, 0, 0, 1, 0);
	/* The first and third match share a byte, and the fourth takes a new one. */
	ASSERT_MATCHES_GIVE(11 + 3 + 12 + 13, 0x17, 0, 0x21, 0x10, 0, 0x17, 0, 0x17, 0, 3);
}

TEST(matches_overlap_at_every_distance)
{
	enum { LITERALS = 64, LENGTH = 125, TAIL = 40 };
	for (size_t distance = 1; distance <= LITERALS; distance++) {
		/* Two flag words of literals, then one match, then literals of 0. */
		uint8_t in[4 + 32 + 4 + 32 + 8 + TAIL + 4] = {0};
		uint8_t expected[LITERALS + LENGTH + TAIL] = {0};
		for (size_t i = 0; i < LITERALS; i++)
			expected[i] = in[i + (i < 32 ? 4 : 8)] = (uint8_t)(i + 1);
		size_t token = (distance - 1) << 3 | 7;
		const uint8_t match[] = {0, 0, 0, 0x80, (uint8_t)token, (uint8_t)(token >> 8), 15, LENGTH - 25};
		memcpy(in + 72, match, sizeof match);
		for (size_t i = LITERALS; i < LITERALS + LENGTH; i++)
			expected[i] = expected[i - distance];
		for (size_t size = LITERALS + LENGTH; size <= sizeof expected; size++) {
			uint8_t *out = expand(in, sizeof in, size);
			assert_non_null(out);
			assert_memory_equal(out, expected, size);
			free(out);
		}
	}
}

TEST(matches_outside_the_output_are_refused)
{
	const uint8_t before_start[] = {ABC_THEN_MATCHES, 0x18, 0};
	assert_null(expand(before_start, sizeof before_start, 6));
	const uint8_t wraps_32_bits[] = {ABC_THEN_MATCHES, 0x17, 0, 15, 255, 0, 0, 255, 255, 255, 255};
	assert_null(expand(wraps_32_bits, sizeof wraps_32_bits, 5));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_of_length),
		cmocka_unit_test(matches_overlap_at_every_distance),
		cmocka_unit_test(matches_outside_the_output_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
