#pragma once

#include "base/stage_times.h"

struct unwinder_settings {
	bool recovers_callers;
	unsigned jobs;
	/* Returns a name for the caller to free, or NULL. Is itself NULL if names are to stay mangled. */
	char *(*demangle)(const char *name);
	bool reads_ahead, reads_kernel_ahead; /* for the symbolizer */
	struct stage_times *times;            /* or NULL */
};
