/*
 * Sorting that keeps equal items in their order. qsort leaves that order to the C library, so results would differ
 * between systems; and Windows' takes quadratic time on some inputs.
 */
#pragma once

#include <stddef.h>

void sort_items(void *items, size_t count, size_t item_size, int (*compare)(const void *a, const void *b));
void sort_items_with(void *items, size_t count, size_t item_size,
		     int (*compare)(const void *a, const void *b, void *context), void *context);
