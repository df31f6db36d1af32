#include "base/memory.h"

#include <string.h>

#include "base/os/process.h"

void *require_memory(void *allocated)
{
	if (!allocated)
		process_abort("out of memory");
	return allocated;
}

void *xmalloc(size_t size)
{
	return require_memory(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return require_memory(calloc(count ? count : 1, size ? size : 1));
}

void *xcalloc_resident(size_t count, size_t size)
{
	enum { SMALLEST_PAGE = 4096 };
	volatile char *bytes = xcalloc(count, size);
	for (size_t at = 0; at < count * size; at += SMALLEST_PAGE)
		bytes[at] = 0;
	return (void *)bytes;
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	size_t total;
	return require_memory(__builtin_mul_overflow(count, size, &total) ? NULL : realloc(old, total ? total : 1));
}

void *xrealloc(void *old, size_t size)
{
	return xreallocarray(old, size, 1);
}

char *xstrdup(const char *text)
{
	return xstrndup(text, strlen(text));
}

char *xstrndup(const char *text, size_t length)
{
	char *copy = xmalloc(length + 1);
	if (length)
		memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}
