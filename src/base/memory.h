/*
 * Allocation. None of these return NULL: running out of memory ends the process cleanly (see process_abort), so
 * parsers must bound what they ask for.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/macros.h"

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t multiply_saturating(uint64_t a, uint64_t b)
{
	return b && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
/* For a table that is read before it is written, where each new page would otherwise fault twice. */
__attribute__((returns_nonnull)) void *xcalloc_resident(size_t count, size_t size);
/* libiberty calls this, and without it would bring in a second xmalloc. */
__attribute__((returns_nonnull)) void *xrealloc(void *old, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
/* Copies exactly `length` bytes and adds a NUL. */
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t length);
/* For the result of a library's allocating call. */
__attribute__((returns_nonnull)) void *require_memory(void *allocated);

static inline void free_indirect(void *variable)
{
	free(*(void **)variable);
}

/* Frees a pointer variable when it leaves its scope. */
#define AUTO_FREE __attribute__((cleanup(free_indirect), unused))
