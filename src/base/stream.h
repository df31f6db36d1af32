/* Bytes that can be read only once, in order, such as the output of a decompressor. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct stream {
	/* Sets `got` to 0 only at the end. ERR_CORRUPT means that the data is damaged from here on. */
	bool (*read)(void *context, void *buffer, size_t size, size_t *got, struct error *err);
	void (*close)(void *context);
	void *context;
};
