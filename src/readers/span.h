/* When a file was recorded, to tell which files are parts of one recording. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Times are in the format's own unit. A zeroed span belongs with no other. */
struct recording_span {
	uint64_t boot_time, start, end;
	uint64_t ticks_per_second;
	uint32_t clock;
};

/* Sets `leaders[i]` to the first file of the recording that file i is part of. */
void recording_spans_group(const struct recording_span *spans, size_t count, size_t *leaders);
