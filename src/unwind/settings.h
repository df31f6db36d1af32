#pragma once

#include "base/os/turns.h"
#include "base/stage_times.h"

struct unwinder_settings {
	bool recovers_callers;
	unsigned jobs;
	/* Returns a name for the caller to free, or NULL. Is itself NULL if names are to stay mangled. */
	char *(*demangle)(const char *name);
	bool reads_ahead, reads_kernel_ahead; /* for the symbolizer */
	/* A search goes by what one recording says of a binary. So that it is always the same one, it waits for this.
	 */
	struct turn turn;
	struct stage_times *times; /* or NULL */
};
