#include "base/vec.h"

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t doubled = MAX(*capacity * 2, 8);
	*capacity = MAX(needed, doubled);
	return xreallocarray(items, *capacity, item_size);
}

static uint64_t key_at(const char *item)
{
	uint64_t key;
	memcpy(&key, item, sizeof key);
	return key;
}

enum { DIGIT_BITS = 11, DIGIT_MASK = (1 << DIGIT_BITS) - 1 };

static void sort_by_digit(const char *from, char *to, size_t count, size_t item_size, unsigned shift)
{
	size_t places[DIGIT_MASK + 1] = {0};
	const char *end = from + count * item_size;
	for (const char *item = from; item < end; item += item_size)
		places[key_at(item) >> shift & DIGIT_MASK] += item_size;
	for (size_t digit = 0, place = 0; digit <= DIGIT_MASK; digit++) {
		size_t size = places[digit];
		places[digit] = place;
		place += size;
	}
	for (const char *item = from; item < end; item += item_size) {
		size_t *place = &places[key_at(item) >> shift & DIGIT_MASK];
		if (item_size == 2 * sizeof(uint64_t)) /* the usual size, which as a constant needs no call */
			memcpy(to + *place, item, 2 * sizeof(uint64_t));
		else
			memcpy(to + *place, item, item_size);
		*place += item_size;
	}
}

static void sort_few(char *items, size_t count, size_t item_size)
{
	AUTO_FREE char *held = xmalloc(item_size);
	for (size_t i = 1; i < count; i++) {
		char *item = items + i * item_size;
		char *place = items + count_up_to(items, i, item_size, key_at(item)) * item_size;
		memcpy(held, item, item_size);
		memmove(place + item_size, place, (size_t)(item - place));
		memcpy(place, held, item_size);
	}
}

void sort_by_key(void *items, size_t count, size_t item_size)
{
	enum { FEW = 128 };
	char *from = items;
	uint64_t varying = 0;
	bool is_sorted = true;
	for (size_t i = 1; i < count; i++) {
		uint64_t before = key_at(from + (i - 1) * item_size), key = key_at(from + i * item_size);
		varying |= before ^ key;
		is_sorted &= before <= key;
	}
	if (is_sorted)
		return;
	if (count <= FEW) {
		sort_few(items, count, item_size);
		return;
	}
	AUTO_FREE char *scratch = xreallocarray(NULL, count, item_size);
	for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
		shift += (unsigned)__builtin_ctzll(varying >> shift);
		char *to = from == scratch ? items : scratch;
		sort_by_digit(from, to, count, item_size, shift);
		from = to;
	}
	if (from == scratch)
		memcpy(items, scratch, count * item_size);
}
