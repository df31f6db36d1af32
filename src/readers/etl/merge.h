/*
 * The second pass: all CPUs' samples and stacks in time order. Each buffer is in order already, so this is a heap
 * merge. Buffers are loaded in parallel, a few megabytes at a time, in the order of their first timestamps.
 */
#pragma once

#include "readers/etl/trace.h"

typedef void etl_record_taker(void *context, const struct etl_record *record, unsigned cpu);

/* The trace must have been prescanned. */
bool etl_merge_records(const struct etl_trace *trace, const struct read_request *request, etl_record_taker *take,
		       void *context, struct error *err);
