#include "collect/fingerprints.h"

#include "base/os/parallel.h"

static struct fingerprint_slot *slot_of(const struct fingerprint_table *table, uint64_t low, uint32_t high)
{
	size_t mask = table->capacity - 1;
	for (size_t position = low & mask;; position = (position + 1) & mask) {
		struct fingerprint_slot *slot = &table->slots[position];
		if (!slot->sample_plus_one || (slot->low == low && slot->high == high))
			return slot;
	}
}

uint32_t fingerprint_table_find(const struct fingerprint_table *table, struct fingerprint fingerprint)
{
	return table->count ? slot_of(table, fingerprint.low, (uint32_t)fingerprint.high)->sample_plus_one - 1 : NO_ID;
}

/* Most of growing is the first touch of each page, which threads can share. */
static void clear_slots(void *slots, size_t first, size_t end, unsigned worker)
{
	(void)worker;
	memset((struct fingerprint_slot *)slots + first, 0, (end - first) * sizeof(struct fingerprint_slot));
}

static void grow(struct fingerprint_table *table)
{
	enum { FIRST_CAPACITY = 256 };
	if (table->count >= NO_ID / 2)
		require_memory(NULL);
	struct fingerprint_table grown = *table;
	grown.capacity = MAX(2 * table->capacity, FIRST_CAPACITY);
	grown.slots = xreallocarray(NULL, grown.capacity, sizeof *grown.slots);
	parallel_for_ranges(table->jobs, grown.capacity, clear_slots, grown.slots);
	for (const struct fingerprint_slot *slot = table->slots; slot && slot < table->slots + table->capacity; slot++)
		if (slot->sample_plus_one)
			*slot_of(&grown, slot->low, slot->high) = *slot;
	free(table->slots);
	*table = grown;
}

uint32_t fingerprint_table_add(struct fingerprint_table *table, struct fingerprint fingerprint)
{
	if (table->count >= table->capacity / 4 * 3)
		grow(table);
	struct fingerprint_slot *slot = slot_of(table, fingerprint.low, (uint32_t)fingerprint.high);
	if (!slot->sample_plus_one)
		*slot = (struct fingerprint_slot){fingerprint.low, (uint32_t)fingerprint.high,
						  (uint32_t)++table->count};
	return slot->sample_plus_one - 1;
}

void fingerprint_table_deinit(struct fingerprint_table *table)
{
	free(table->slots);
	*table = (struct fingerprint_table){0};
}
