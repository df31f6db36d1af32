/* The samples of a profile by their fingerprints, so that a stack that has been seen needs no locating. */
#pragma once

#include "collect/frame_placer.h"

/* Zeroed when empty. Threads may share one that nobody changes. */
struct fingerprint_table {
	struct fingerprint_slot {
		uint64_t low;
		uint32_t high; /* 96 bits in all leave a billion stacks one chance in 10^11 of a mistake */
		uint32_t sample_plus_one;
	} * slots;
	size_t count, capacity;
	unsigned jobs; /* that may help it grow */
};

static inline void fingerprint_table_prefetch(const struct fingerprint_table *table, struct fingerprint fingerprint)
{
	if (table->capacity)
		__builtin_prefetch(&table->slots[fingerprint.low & (table->capacity - 1)]);
}

/* Or NO_ID. */
uint32_t fingerprint_table_find(const struct fingerprint_table *table, struct fingerprint fingerprint);
/* As that, but a new one gets the number `count`. */
uint32_t fingerprint_table_add(struct fingerprint_table *table, struct fingerprint fingerprint);
void fingerprint_table_deinit(struct fingerprint_table *table);
