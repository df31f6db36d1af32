/* A progress bar on standard error, for runs that take long enough to need one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	bool enabled, is_shown;
	const char *stage;
	double next_drawing;
};

/* It shows only on a terminal. */
void progress_init(struct progress *progress, bool wanted);
void progress_start_stage(struct progress *progress, const char *stage);
/* `context` is the progress. `total` is 0 if unknown. */
void progress_update(void *context, uint64_t done_bytes, uint64_t total_bytes);
void progress_clear(struct progress *progress);
