#include "base/heap.h"

static bool is_below(const char *items, size_t item_size, size_t a, size_t b)
{
	struct heap_key left, right;
	memcpy(&left, items + a * item_size, sizeof left);
	memcpy(&right, items + b * item_size, sizeof right);
	return heap_key_is_below(left, right);
}

/* An item's size is a multiple of its key's alignment. */
static void swap(char *items, size_t item_size, size_t a, size_t b)
{
	for (size_t at = 0; at < item_size; at += sizeof(uint64_t)) {
		uint64_t held;
		memcpy(&held, items + a * item_size + at, sizeof held);
		memcpy(items + a * item_size + at, items + b * item_size + at, sizeof held);
		memcpy(items + b * item_size + at, &held, sizeof held);
	}
}

void heap_raise_last(void *items, size_t count, size_t item_size)
{
	for (size_t at = count - 1; at && is_below(items, item_size, at, (at - 1) / 2); at = (at - 1) / 2)
		swap(items, item_size, at, (at - 1) / 2);
}

void heap_sink_first(void *items, size_t count, size_t item_size)
{
	for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && is_below(items, item_size, child + 1, child);
		if (!is_below(items, item_size, child, at))
			return;
		swap(items, item_size, at, child);
	}
}
