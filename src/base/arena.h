/* Many small allocations that are freed together and never move. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

struct arena {
	struct arena_block *block;
	size_t used, size;
};

/* Aligned to 8 bytes, not zeroed. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *data, size_t size);
__attribute__((returns_nonnull)) char *arena_strndup(struct arena *arena, const char *text, size_t length);
__attribute__((returns_nonnull)) char *arena_strdup(struct arena *arena, const char *text);
/* Takes over the allocations of `other`, which is then empty. */
void arena_absorb(struct arena *arena, struct arena *other);
/* Frees all that was allocated, but keeps the last block for what comes next. */
void arena_reset(struct arena *arena);
void arena_deinit(struct arena *arena);
