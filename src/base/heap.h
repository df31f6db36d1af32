/* An array as a priority queue. Its first item is the one with the lowest key, which opens each item. */
#pragma once

#include "base/vec.h"

struct heap_key {
	uint64_t major, minor;
};

static inline bool heap_key_is_below(struct heap_key a, struct heap_key b)
{
	return a.major != b.major ? a.major < b.major : a.minor < b.minor;
}

void heap_raise_last(void *items, size_t count, size_t item_size);
void heap_sink_first(void *items, size_t count, size_t item_size);

#define heap_push(vec, ...)                                                      \
	do {                                                                     \
		vec_push(vec, __VA_ARGS__);                                      \
		heap_raise_last((vec)->items, (vec)->count, vec_item_size(vec)); \
	} while (0)
/* After the first item's key has risen. */
#define heap_reorder(vec) heap_sink_first((vec)->items, (vec)->count, vec_item_size(vec))
#define heap_remove_first(vec) ((vec)->items[0] = (vec)->items[--(vec)->count], heap_reorder(vec))
