#include "readers/span.h"

#include <stdbool.h>

#include "base/memory.h"
#include "base/sort.h"

static int compare_clocks(const struct recording_span *a, const struct recording_span *b)
{
	if (a->boot_time != b->boot_time)
		return COMPARE(a->boot_time, b->boot_time);
	return a->clock != b->clock ? COMPARE(a->clock, b->clock) : COMPARE(a->ticks_per_second, b->ticks_per_second);
}

static int compare_files(const void *a, const void *b, void *context)
{
	const struct recording_span *spans = context;
	const struct recording_span *left = &spans[*(const size_t *)a], *right = &spans[*(const size_t *)b];
	int order = compare_clocks(left, right);
	return order ? order : COMPARE(left->start, right->start);
}

void recording_spans_group(const struct recording_span *spans, size_t count, size_t *leaders)
{
	AUTO_FREE size_t *files = xcalloc(count, sizeof *files);
	for (size_t i = 0; i < count; i++)
		files[i] = i;
	sort_items_with(files, count, sizeof *files, compare_files, (void *)spans);
	for (size_t first = 0, next; first < count; first = next) {
		size_t leader = files[first];
		struct recording_span whole = spans[leader];
		for (next = first + 1; next < count && whole.start; next++) {
			const struct recording_span *span = &spans[files[next]];
			if (compare_clocks(&whole, span) != 0 || span->start > whole.end)
				break;
			whole.end = MAX(whole.end, span->end);
			leader = MIN(leader, files[next]);
		}
		for (size_t i = first; i < next; i++)
			leaders[files[i]] = leader;
	}
}
