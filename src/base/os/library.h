/*
 * Shared libraries that are loaded on first need, so that a run without that need pays nothing for them. A static
 * program cannot load any, so there they are linked in, and the same tables hold their functions' addresses.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct library_function {
	const char *name;
	void *pointer;        /* the address of a function pointer */
	void (*linked)(void); /* the function itself, in a static build */
};

#ifdef STATIC_BUILD
#define LINKED_FUNCTION(name) ((void (*)(void))(name))
#else
#define LINKED_FUNCTION(name) NULL
#endif

struct library {
	const char *file_name;
	const struct library_function *functions;
	size_t function_count;
	void (*start)(void); /* called once after loading; or NULL */
	bool is_loaded;
};

/* Fills in the function pointers, or fails with ERR_UNSUPPORTED. Any thread may call it, any number of times. */
bool library_load(struct library *library, struct error *err);
