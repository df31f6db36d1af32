/*
 * Any record that is no part of a run may change what later samples mean. So runs hand on only the samples that
 * precede the next such record, and the rest of them stay open.
 */
#pragma once

#include "base/heap.h"
#include "readers/perf/samples.h"
#include "readers/perf/scan.h"

struct open_run {
	struct heap_key next; /* the time of its next sample, and its place in the file */
	struct sample_run run;
	uint64_t attr;
};

/* A heap. */
typedef VEC(struct open_run) open_run_vec;

/* Hands on what lies below `limit`, of the open runs and of those that begin now. */
void open_runs_advance(open_run_vec *open, struct sample_reader *reader, const struct timed_record *begun, size_t count,
		       struct heap_key limit);
