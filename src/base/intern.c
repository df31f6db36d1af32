#include "base/intern.h"

static uint32_t search(const struct intern_table *table, struct hash_probe *probe, const void *data, size_t size)
{
	for (uint32_t id; (id = hash_probe_next(probe)) != NO_ID;) {
		const struct interned *entry = &table->entries.items[id];
		if (entry->size == size && (!size || memcmp(entry->data, data, size) == 0))
			return id;
	}
	return NO_ID;
}

static uint32_t intern_hashed(struct intern_table *table, const void *data, size_t size, uint64_t hash)
{
	struct hash_probe probe = hash_index_probe(&table->index, hash);
	uint32_t id = search(table, &probe, data, size);
	if (id != NO_ID)
		return id;
	hash_probe_insert(&probe, table->entries.count);
	vec_push(&table->entries, (struct interned){arena_strndup(&table->storage, data, size), size});
	return (uint32_t)table->entries.count - 1;
}

uint32_t intern(struct intern_table *table, const void *data, size_t size)
{
	return intern_hashed(table, data, size, hash_bytes(data, size, 0));
}

void intern_many(struct intern_table *table, const struct interned *items, size_t count, uint32_t *ids)
{
	for (size_t batch; count; count -= batch, items += batch, ids += batch) {
		uint64_t hashes[PREFETCH_BATCH];
		batch = MIN(count, PREFETCH_BATCH);
		for (size_t i = 0; i < batch; i++)
			hashes[i] = hash_bytes(items[i].data, items[i].size, 0);
		hash_index_prefetch(&table->index, hashes, batch, table->entries.items, sizeof *items, ids);
		for (size_t i = 0; i < batch; i++)
			if (ids[i] != NO_ID)
				__builtin_prefetch(table->entries.items[ids[i]].data);
		for (size_t i = 0; i < batch; i++)
			ids[i] = intern_hashed(table, items[i].data, items[i].size, hashes[i]);
	}
}

uint32_t intern_text(struct intern_table *table, const char *text)
{
	return intern(table, text, strlen(text));
}

uint32_t intern_find(const struct intern_table *table, const void *data, size_t size)
{
	if (!table->index.capacity)
		return NO_ID;
	struct hash_probe probe = hash_index_search(&table->index, hash_bytes(data, size, 0));
	return search(table, &probe, data, size);
}

void intern_table_deinit(struct intern_table *table)
{
	vec_free(&table->entries);
	hash_index_deinit(&table->index);
	arena_deinit(&table->storage);
}
