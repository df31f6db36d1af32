/* Growable arrays. A zeroed one is empty. The macros evaluate `vec` more than once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "base/sort.h"

#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))
/* Makes room for `total` items, and leaves `items` non-NULL. */
#define vec_reserve(vec, total)                                                                                 \
	((total) > (vec)->capacity || !(vec)->items                                                             \
		 ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (total), vec_item_size(vec))) \
		 : (void)0)
/* The value is computed first, so it may be an item of the same array. */
#define vec_push(vec, ...)                                         \
	do {                                                       \
		__typeof__(*(vec)->items) pushed_ = (__VA_ARGS__); \
		vec_reserve(vec, (vec)->count + 1);                \
		(vec)->items[(vec)->count++] = pushed_;            \
	} while (0)
#define vec_append(vec, source, n)                                                                     \
	do {                                                                                           \
		size_t appended_ = (n);                                                                \
		vec_reserve(vec, (vec)->count + appended_);                                            \
		if (appended_)                                                                         \
			memcpy((vec)->items + (vec)->count, (source), vec_item_size(vec) * appended_); \
		(vec)->count += appended_;                                                             \
	} while (0)
#define vec_last(vec) (&(vec)->items[(vec)->count - 1])
#define vec_sort(vec, compare) sort_items((vec)->items, (vec)->count, vec_item_size(vec), compare)
#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))
/* Declares `item` as a pointer to each element. The array must not grow meanwhile. */
#define vec_each(item, vec) \
	for (__typeof__(*(vec)->items) *item = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++)

typedef VEC(uint8_t) byte_vec;
typedef VEC(uint32_t) u32_vec;
typedef VEC(uint64_t) u64_vec;
/* Strings that something else owns. */
typedef VEC(const char *) text_vec;

/*
 * In an array sorted by a uint64_t that opens each item, counts the items whose key is at most `key`. The last of
 * those is the only one that can cover `key`.
 */
static inline size_t count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
	size_t low = 0;
	while (count) {
		size_t half = count / 2;
		uint64_t found;
		memcpy(&found, (const char *)items + (low + half) * item_size, sizeof found);
		if (found <= key) {
			low += half + 1;
			count -= half + 1;
		} else {
			count = half;
		}
	}
	return low;
}

#define vec_count_up_to(vec, key) count_up_to((vec)->items, (vec)->count, vec_item_size(vec), key)

static inline bool u64_vec_has(const u64_vec *vec, uint64_t value)
{
	vec_each (item, vec)
		if (*item == value)
			return true;
	return false;
}

/* Sorts by the uint64_t that opens each item, in linear time. Items with equal keys keep their order. */
void sort_by_key(void *items, size_t count, size_t item_size);
#define vec_sort_by_key(vec) sort_by_key((vec)->items, (vec)->count, vec_item_size(vec))
