/*
 * A run is a thread's samples that lie side by side in the file, rise in time, and have only the usual fields. It is
 * ordered, selected and given its address space as one, and only the collector's workers look into each sample again.
 */
#pragma once

#include "collect/events.h"

/* Where the fields of a sample record lie, counting its header. 0 for one that it lacks. */
struct run_layout {
	uint8_t ip, task, time, period, chain;
	uint8_t fixed_size; /* of all but the chain's entries */
	uint8_t shared[4];  /* the ids, the thread and the CPU, which are the same throughout a run */
	bool precise;
	uint16_t max_stack;
	uint64_t fixed_period;
};

struct sample_run {
	const uint8_t *bytes; /* its records */
	uint32_t size, count;
	uint64_t period; /* of all */
	uint64_t last_time;
};

/* False if samples with these fields form no runs. Leaves the fields from `precise` on to the caller. */
bool run_layout_init(struct run_layout *layout, uint64_t sample_type);
/* The run that the records open with. Its count may be 0. */
struct sample_run run_find(const struct run_layout *layout, struct cursor records);

int32_t run_pid(const struct run_layout *layout, const struct sample_run *run);
/* 0 for an empty run. */
uint64_t run_first_time(const struct run_layout *layout, const struct sample_run *run);
/* Splits off up to `most` samples that are not later than `time`. */
struct sample_run run_take(const struct run_layout *layout, struct sample_run *run, uint64_t time, uint32_t most);
/* The layout must last as long as the bytes. */
struct encoded_samples run_encode(const struct run_layout *layout, const struct sample_run *run);
