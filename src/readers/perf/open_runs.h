/*
 * The runs that have begun, in the order of their first samples. Any other record may change what their later samples
 * mean, so before it is applied, each run hands on the samples that precede it.
 */
#pragma once

#include "readers/perf/samples.h"
#include "readers/perf/scan.h"

/* `next` is the record that is to be applied. */
void open_runs_advance(timed_record_vec *runs, struct sample_reader *reader, const struct timed_record *next);
/* Hands on the runs that end by that time, whose bytes may then go. */
void open_runs_release(timed_record_vec *runs, struct sample_reader *reader, uint64_t time);
