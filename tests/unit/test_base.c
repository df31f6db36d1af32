#include "unit.h"

#include "base/cursor.h"
#include "base/hash.h"
#include "base/heap.h"
#include "base/intern.h"
#include "base/text.h"
#include "base/vec.h"

TEST(cursor_reads_either_byte_order)
{
	struct cursor little = cursor_over("\1\2\3\4\5\6", 6);
	struct cursor big = little;
	big.big_endian = true;
	assert_int_equal(cursor_u16(&little), 0x0201);
	assert_int_equal(cursor_u32(&little), 0x06050403);
	assert_int_equal(cursor_u16(&big), 0x0102);
	struct cursor part = cursor_split(&big, 4);
	assert_int_equal(cursor_u32(&part), 0x03040506);
}

TEST(cursor_stays_failed_after_a_short_read)
{
	struct cursor c = cursor_over("\1\2\3", 3);
	assert_int_equal(cursor_u32(&c), 0);
	assert_int_equal(cursor_u8(&c), 0);
	assert_true(c.failed);
	assert_int_equal(cursor_left(&c), 0);
}

TEST(cursor_refuses_sizes_that_wrap)
{
	struct cursor c = cursor_over("12345678", 8);
	assert_true(cursor_range(c, 4, UINT64_MAX - 1).failed);
	assert_true(cursor_split_array(&c, UINT64_C(1) << 61, 8).failed);
}

TEST(cursor_refuses_unterminated_values)
{
	struct cursor text = cursor_over("ab\0cd", 5);
	assert_string_equal(cursor_string(&text), "ab");
	assert_string_equal(cursor_string(&text), "");
	assert_true(text.failed);

	struct cursor numbers = cursor_over("\xe5\x8e\x26\x80", 4);
	assert_int_equal(cursor_uleb(&numbers), 624485);
	cursor_uleb(&numbers);
	assert_true(numbers.failed);
}

TEST(intern_numbers_in_order_of_first_use)
{
	struct intern_table table = {0};
	for (uint32_t i = 0; i < 20000; i++) {
		uint32_t value = i % 10000;
		assert_int_equal(intern(&table, &value, sizeof value), value);
	}
	assert_int_equal(intern_find(&table, "absent", 6), NO_ID);
	assert_string_equal(interned_text(&table, intern(&table, "abcdef", 3)), "abc");
	intern_table_deinit(&table);
}

TEST(pair_map_keeps_groups_apart_as_it_grows)
{
	struct pair_map map = {0};
	assert_int_equal(pair_map_get(&map, 0, 0), NO_ID);
	for (uint32_t i = 0; i < 5000; i++)
		pair_map_put(&map, i % 2, i / 2, i);
	pair_map_put(&map, 0, 0, 77);
	for (uint32_t i = 0; i < 5000; i++)
		assert_int_equal(pair_map_get(&map, i % 2, i / 2), i ? i : 77);
	assert_int_equal(pair_map_get(&map, 2, 0), NO_ID);
	pair_map_deinit(&map);
}

TEST(count_up_to_includes_equal_keys)
{
	const uint64_t keys[] = {10, 20, 20, 30};
	assert_int_equal(count_up_to(keys, 4, sizeof keys[0], 9), 0);
	assert_int_equal(count_up_to(keys, 4, sizeof keys[0], 20), 3);
	assert_int_equal(count_up_to(keys, 4, sizeof keys[0], UINT64_MAX), 4);
}

TEST(utf8_check_refuses_malformed_sequences)
{
	const char *const bad[] = {"\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82", "\x80"};
	for (size_t i = 0; i < sizeof bad / sizeof bad[0]; i++)
		assert_false(text_is_utf8(bad[i], strlen(bad[i])));
	assert_true(text_is_utf8("\xe2\x82\xac\xf0\x9f\x94\xa5", 7));
}

TEST(sort_by_key_orders_all_bits_and_keeps_ties_in_place)
{
	struct item {
		uint64_t key, place;
	};
	const uint64_t masks[] = {0, 3, 0xff00000000000000, 0x8000000000000801, UINT64_MAX};
	const size_t counts[] = {0, 1, 100, 129, 5000};
	for (size_t round = 0; round < ARRAY_SIZE(masks) * ARRAY_SIZE(counts); round++) {
		uint64_t mask = masks[round % ARRAY_SIZE(masks)];
		VEC(struct item) items = {0};
		for (size_t i = 0; i < counts[round / ARRAY_SIZE(masks)]; i++)
			vec_push(&items, (struct item){hash_pair(round, i) & mask, i});
		vec_sort_by_key(&items);
		for (size_t i = 0; i < items.count; i++) {
			struct item item = items.items[i], before = items.items[i ? i - 1 : 0];
			assert_int_equal(item.key, hash_pair(round, item.place) & mask);
			assert_true(!i || before.key < item.key ||
				    (before.key == item.key && before.place < item.place));
		}
		vec_free(&items);
	}
}

TEST(numbers_must_fill_their_text)
{
	const char *const bad[] = {"", "-1", "1x", " 1", "18446744073709551616"};
	uint64_t value = 0;
	for (size_t i = 0; i < sizeof bad / sizeof bad[0]; i++)
		assert_false(text_to_u64(bad[i], &value));
	assert_true(text_to_u64("18446744073709551615", &value));
	assert_int_equal(value, UINT64_MAX);
}

TEST(a_heap_gives_its_items_by_both_halves_of_their_keys)
{
	enum { COUNT = 1000, MINORS = 10 };
	VEC(struct heap_key) heap = {0};
	for (uint64_t i = 0; i < COUNT; i++) {
		uint64_t shuffled = i * 377 % COUNT;
		heap_push(&heap, (struct heap_key){shuffled / MINORS, shuffled % MINORS});
	}
	for (uint64_t i = 0; i < COUNT; i++) {
		assert_int_equal(heap.items->major * MINORS + heap.items->minor, i);
		heap_remove_first(&heap);
	}
	assert_int_equal(heap.count, 0);
	vec_free(&heap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cursor_reads_either_byte_order),
		cmocka_unit_test(cursor_stays_failed_after_a_short_read),
		cmocka_unit_test(cursor_refuses_sizes_that_wrap),
		cmocka_unit_test(cursor_refuses_unterminated_values),
		cmocka_unit_test(intern_numbers_in_order_of_first_use),
		cmocka_unit_test(pair_map_keeps_groups_apart_as_it_grows),
		cmocka_unit_test(count_up_to_includes_equal_keys),
		cmocka_unit_test(sort_by_key_orders_all_bits_and_keeps_ties_in_place),
		cmocka_unit_test(a_heap_gives_its_items_by_both_halves_of_their_keys),
		cmocka_unit_test(utf8_check_refuses_malformed_sequences),
		cmocka_unit_test(numbers_must_fill_their_text),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
