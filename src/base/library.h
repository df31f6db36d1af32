/* Shared libraries that are loaded on first need, so that a run without that need pays nothing for them. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct library_function {
	const char *name;
	void *pointer; /* the address of a function pointer */
};

struct library {
	const char *file_name;
	const struct library_function *functions;
	size_t function_count;
	void (*start)(void); /* called once after loading; or NULL */
	bool is_loaded;
};

/* Fills in the function pointers, or fails with ERR_UNSUPPORTED. Any thread may call it, any number of times. */
bool library_load(struct library *library, struct error *err);
