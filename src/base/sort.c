#include "base/sort.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

struct merge_sort {
	size_t item_size;
	int (*compare)(const void *a, const void *b);
	int (*compare_with)(const void *a, const void *b, void *context); /* if there is no `compare` */
	void *context;
	char *scratch; /* for half of the items */
};

static inline bool is_in_order(const struct merge_sort *sort, const char *a, const char *b)
{
	return (sort->compare ? sort->compare(a, b) : sort->compare_with(a, b, sort->context)) <= 0;
}

/* With a constant size, the copy is one instruction. */
static inline void copy_item(char *to, const char *from, size_t size)
{
	if (size == sizeof(uint32_t))
		memcpy(to, from, sizeof(uint32_t));
	else if (size == sizeof(uint64_t))
		memcpy(to, from, sizeof(uint64_t));
	else
		memcpy(to, from, size);
}

static void sort_range(const struct merge_sort *sort, char *items, size_t count)
{
	if (count < 2)
		return;
	size_t size = sort->item_size, left_size = count / 2 * size;
	char *right = items + left_size, *end = items + count * size;
	sort_range(sort, items, count / 2);
	sort_range(sort, right, count - count / 2);
	if (is_in_order(sort, right - size, right))
		return;
	char *left = memcpy(sort->scratch, items, left_size), *left_end = left + left_size;
	for (; left < left_end && right < end; items += size) {
		char **next = is_in_order(sort, left, right) ? &left : &right;
		copy_item(items, *next, size);
		*next += size;
	}
	memcpy(items, left, (size_t)(left_end - left));
}

static void run(struct merge_sort *sort, void *items, size_t count)
{
	_Alignas(max_align_t) char small[512];
	bool is_small = count / 2 * sort->item_size <= sizeof small;
	AUTO_FREE char *large = is_small ? NULL : xreallocarray(NULL, count / 2, sort->item_size);
	struct merge_sort with_scratch = *sort;
	with_scratch.scratch = is_small ? small : large;
	sort_range(&with_scratch, items, count);
}

void sort_items(void *items, size_t count, size_t item_size, int (*compare)(const void *a, const void *b))
{
	run(&(struct merge_sort){.item_size = item_size, .compare = compare}, items, count);
}

void sort_items_with(void *items, size_t count, size_t item_size,
		     int (*compare)(const void *a, const void *b, void *context), void *context)
{
	run(&(struct merge_sort){.item_size = item_size, .compare_with = compare, .context = context}, items, count);
}
