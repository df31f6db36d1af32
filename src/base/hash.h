/* Hash functions and tables. Nothing iterates in hash order, so output never depends on it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	uint64_t mixed = (a ^ (a >> 31)) * 0x9e3779b97f4a7c15U + b;
	mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93U;
	return mixed ^ (mixed >> 32);
}

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed);

#define NO_ID UINT32_MAX

/*
 * Finds items that are kept in an array elsewhere, by their position in it. A zeroed index is empty.
 *
 *	struct hash_probe probe = hash_index_probe(&index, hash);
 *	for (uint32_t id; (id = hash_probe_next(&probe)) != NO_ID;)
 *		if (equal(&items[id], wanted))
 *			return id;
 *	hash_probe_insert(&probe, new_id);
 */
struct hash_index {
	struct hash_slot {
		uint32_t hash, id_plus_one;
	} * slots;
	size_t count, capacity;
};

struct hash_probe {
	struct hash_index *index;
	size_t position;
	uint32_t hash;
};

void hash_index_grow(struct hash_index *index);
/* Empties it but keeps its room. */
void hash_index_clear(struct hash_index *index);
void hash_index_deinit(struct hash_index *index);

/* For a search that inserts nothing, in an index that is not empty. Threads may share an index that nobody changes. */
static inline struct hash_probe hash_index_search(const struct hash_index *index, uint64_t hash)
{
	return (struct hash_probe){(struct hash_index *)index, (uint32_t)hash & (index->capacity - 1), (uint32_t)hash};
}

static inline struct hash_probe hash_index_probe(struct hash_index *index, uint64_t hash)
{
	if (index->count * 2 >= index->capacity)
		hash_index_grow(index);
	return hash_index_search(index, hash);
}

enum { PREFETCH_BATCH = 32 };

/*
 * A search in a large index is a chain of cache misses. This starts those of up to PREFETCH_BATCH searches together,
 * and gives the item that each is likely to find, or NO_ID.
 */
void hash_index_prefetch(const struct hash_index *index, const uint64_t *hashes, size_t count, const void *items,
			 size_t item_size, uint32_t *likely);
/* Gives an index that has not been used yet room for this many items. */
void hash_index_reserve(struct hash_index *index, size_t count);

static inline uint32_t hash_probe_next(struct hash_probe *probe)
{
	for (;;) {
		struct hash_slot slot = probe->index->slots[probe->position];
		if (!slot.id_plus_one)
			return NO_ID;
		probe->position = (probe->position + 1) & (probe->index->capacity - 1);
		if (slot.hash == probe->hash)
			return slot.id_plus_one - 1;
	}
}

/* Only after hash_probe_next gave NO_ID, with no other use of the index in between. */
static inline void hash_probe_insert(struct hash_probe *probe, size_t id)
{
	probe->index->slots[probe->position] = (struct hash_slot){probe->hash, (uint32_t)id + 1};
	probe->index->count++;
}

/* From a pair of numbers to a number. A zeroed map is empty. */
struct pair_map {
	struct pair_entry {
		uint64_t key;
		uint32_t group, value_plus_one;
	} * entries;
	size_t count, capacity;
};

static inline struct pair_entry *pair_map_slot(const struct pair_map *map, uint32_t group, uint64_t key)
{
	size_t mask = map->capacity - 1;
	for (size_t position = hash_pair(group, key) & mask;; position = (position + 1) & mask) {
		struct pair_entry *entry = &map->entries[position];
		if (!entry->value_plus_one || (entry->key == key && entry->group == group))
			return entry;
	}
}

/* Gives NO_ID for an absent key. Threads may share a map that nobody changes. */
static inline uint32_t pair_map_get(const struct pair_map *map, uint32_t group, uint64_t key)
{
	return map->count ? pair_map_slot(map, group, key)->value_plus_one - 1 : NO_ID;
}

static inline void pair_map_prefetch(const struct pair_map *map, uint32_t group, uint64_t key)
{
	if (map->capacity)
		__builtin_prefetch(&map->entries[hash_pair(group, key) & (map->capacity - 1)]);
}

/* Adds or replaces. The value must be below NO_ID. */
void pair_map_put(struct pair_map *map, uint32_t group, uint64_t key, size_t value);
void pair_map_deinit(struct pair_map *map);
