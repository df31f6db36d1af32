#include "base/memory.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/process.h"

void *require_memory(void *allocated)
{
	if (!allocated)
		process_abort("out of memory");
	return allocated;
}

/* Large tables are read at random, and with small pages most of that time goes to page faults and TLB misses. */
void *with_huge_pages(void *allocated, size_t size)
{
	if (allocated && size >= HUGE_ALLOCATION) {
		/* All of malloc's mapping, since one that is advised only in part can no longer grow in place. */
		size_t header = (uintptr_t)allocated % (size_t)sysconf(_SC_PAGESIZE);
		madvise((char *)allocated - header, header + malloc_usable_size(allocated), MADV_HUGEPAGE);
	}
	return allocated;
}

void *xmalloc(size_t size)
{
	return require_memory(with_huge_pages(malloc(size ? size : 1), size));
}

void *xcalloc(size_t count, size_t size)
{
	return require_memory(with_huge_pages(calloc(count ? count : 1, size ? size : 1), count * size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return require_memory(with_huge_pages(reallocarray(old, count ? count : 1, size ? size : 1), count * size));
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
