#include "base/arena.h"

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

enum { FIRST_BLOCK_SIZE = 4096, LARGEST_BLOCK_SIZE = 1 << 20 };

struct arena_block {
	struct arena_block *previous;
	_Alignas(8) char data[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		require_memory(NULL);
	size = (size + 7) & ~(size_t)7;
	if (!arena->block || size > arena->size - arena->used) {
		size_t planned = arena->block ? MIN(arena->size * 2, LARGEST_BLOCK_SIZE) : FIRST_BLOCK_SIZE;
		arena->size = MAX(size, planned);
		struct arena_block *block = xmalloc(sizeof *block + arena->size);
		block->previous = arena->block;
		arena->block = block;
		arena->used = 0;
	}
	void *start = arena->block->data + arena->used;
	arena->used += size;
	return start;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, size);
	if (size)
		memcpy(copy, data, size);
	return copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);
	if (length)
		memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}

void arena_absorb(struct arena *arena, struct arena *other)
{
	if (!other->block)
		return;
	struct arena_block *oldest = other->block;
	while (oldest->previous)
		oldest = oldest->previous;
	oldest->previous = arena->block;
	*arena = *other;
	*other = (struct arena){0};
}

void arena_reset(struct arena *arena)
{
	if (arena->block && arena->block->previous) {
		arena_deinit(&(struct arena){.block = arena->block->previous});
		arena->block->previous = NULL;
	}
	arena->used = 0;
}

void arena_deinit(struct arena *arena)
{
	while (arena->block) {
		struct arena_block *previous = arena->block->previous;
		free(arena->block);
		arena->block = previous;
	}
	*arena = (struct arena){0};
}
