#include "readers/span.h"

#include <stdbool.h>

static bool overlap(const struct recording_span *a, const struct recording_span *b)
{
	return a->boot_time == b->boot_time && a->clock == b->clock && a->ticks_per_second == b->ticks_per_second &&
	       a->start <= b->end && b->start <= a->end;
}

void recording_spans_group(const struct recording_span *spans, size_t count, size_t *leaders)
{
	for (size_t i = 0; i < count; i++) {
		leaders[i] = i;
		for (size_t earlier = 0; spans[i].start && earlier < i; earlier++) {
			if (!overlap(&spans[earlier], &spans[i]) || leaders[earlier] == leaders[i])
				continue;
			size_t kept = leaders[earlier] < leaders[i] ? leaders[earlier] : leaders[i];
			size_t replaced = leaders[earlier] + leaders[i] - kept;
			for (size_t other = 0; other <= i; other++)
				leaders[other] = leaders[other] == replaced ? kept : leaders[other];
		}
	}
}
