#include "base/hash.h"

#include <string.h>

#include "base/memory.h"

enum { FIRST_CAPACITY = 16 };

static uint64_t load64(const char *bytes)
{
	uint64_t word;
	memcpy(&word, bytes, sizeof word);
	return word;
}

static uint64_t absorb(uint64_t state, uint64_t word)
{
	state = (state ^ word) * 0x9e3779b97f4a7c15U;
	return state ^ (state >> 29);
}

/* Fewer than 8 bytes. */
static uint64_t load_short(const char *bytes, size_t size)
{
	uint64_t word = 0;
	for (size_t i = 0; i < size; i++)
		word = word << 8 | (uint8_t)bytes[i];
	return word;
}

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed)
{
	const char *bytes = data;
	/* Two lanes, so that the multiplications overlap. The last words may take bytes again, which saves branches. */
	uint64_t even = absorb(0x2545f4914f6cdd1dU, seed), odd = absorb(0xd6e8feb86659fd93U, size);
	if (size < 8)
		return hash_pair(even, absorb(odd, load_short(bytes, size)));
	for (size_t at = 0; at + 16 < size; at += 16) {
		even = absorb(even, load64(bytes + at));
		odd = absorb(odd, load64(bytes + at + 8));
	}
	return hash_pair(absorb(even, load64(bytes + size - MIN(size, 16))), absorb(odd, load64(bytes + size - 8)));
}

void hash_index_grow(struct hash_index *index)
{
	size_t capacity = index->capacity ? index->capacity * 2 : FIRST_CAPACITY;
	if (index->count >= NO_ID / 2)
		require_memory(NULL);
	struct hash_slot *slots = xcalloc_resident(capacity, sizeof *slots);
	for (size_t i = 0; i < index->capacity; i++) {
		if (!index->slots[i].id_plus_one)
			continue;
		size_t position = index->slots[i].hash & (capacity - 1);
		while (slots[position].id_plus_one)
			position = (position + 1) & (capacity - 1);
		slots[position] = index->slots[i];
	}
	free(index->slots);
	index->slots = slots;
	index->capacity = capacity;
}

void hash_index_reserve(struct hash_index *index, size_t count)
{
	if (index->capacity)
		return;
	for (index->capacity = FIRST_CAPACITY; index->capacity <= 2 * count;)
		index->capacity *= 2;
	index->slots = xcalloc_resident(index->capacity, sizeof *index->slots);
}

void hash_index_prefetch(const struct hash_index *index, const uint64_t *hashes, size_t count, const void *items,
			 size_t item_size, uint32_t *likely)
{
	if (!index->count) {
		for (size_t i = 0; i < count; i++)
			likely[i] = NO_ID;
		return;
	}
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(&index->slots[hash_index_search(index, hashes[i]).position]);
	for (size_t i = 0; i < count; i++) {
		struct hash_probe probe = hash_index_search(index, hashes[i]);
		likely[i] = hash_probe_next(&probe);
		if (likely[i] != NO_ID)
			__builtin_prefetch((const char *)items + likely[i] * item_size);
	}
}

void hash_index_clear(struct hash_index *index)
{
	if (index->count)
		memset(index->slots, 0, index->capacity * sizeof *index->slots);
	index->count = 0;
}

void hash_index_deinit(struct hash_index *index)
{
	free(index->slots);
	*index = (struct hash_index){0};
}

static void pair_map_grow(struct pair_map *map)
{
	struct pair_map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY};
	grown.entries = xcalloc_resident(grown.capacity, sizeof *grown.entries);
	for (size_t i = 0; i < map->capacity; i++) {
		const struct pair_entry *entry = &map->entries[i];
		if (entry->value_plus_one)
			*pair_map_slot(&grown, entry->group, entry->key) = *entry;
	}
	free(map->entries);
	*map = grown;
}

void pair_map_put(struct pair_map *map, uint32_t group, uint64_t key, size_t value)
{
	if (map->count * 2 >= map->capacity)
		pair_map_grow(map);
	struct pair_entry *entry = pair_map_slot(map, group, key);
	map->count += !entry->value_plus_one;
	*entry = (struct pair_entry){key, group, (uint32_t)value + 1};
}

void pair_map_deinit(struct pair_map *map)
{
	free(map->entries);
	*map = (struct pair_map){0};
}
