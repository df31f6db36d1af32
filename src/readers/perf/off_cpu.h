/*
 * The samples of `perf record --off-cpu`, whose period is the time that a thread was blocked. A BPF program adds up the
 * waits of each thread and stack, and perf appends the sums when the recording ends. Recent releases also write each
 * long wait when it ends, and put the content of both kinds in the raw payload: the kernel fills the usual fields with
 * the task that gave up the CPU, which is another one.
 */
#pragma once

#include "readers/perf/callchain.h"
#include "readers/perf/recording.h"

/* Corrects a sample of the bpf-output event if it is one of these. False if its payload is malformed. */
bool off_cpu_correct_sample(const struct perf_recording *recording, struct cursor payload, struct sample_event *event,
			    struct stack_fields *stack);
