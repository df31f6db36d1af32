/*
 * Loops and background work on several threads. All threads come from one pool (pool.h), and where none is to be had
 * the caller's does the work. A task may itself start loops and background work. It must not wait for a later task of
 * its own loop to begin, since they may run one after the other. With one job, no thread is ever made.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/os/pool.h"

/*
 * Calls `task` for each index below `count` on up to `jobs` threads, the caller's included, and returns when all are
 * done. Indexes are handed out in rising order, so put long tasks first. `worker` is below `jobs` and is used by one
 * thread at a time, for per-thread state.
 */
typedef void parallel_task(void *context, size_t index, unsigned worker);
void parallel_for(unsigned jobs, size_t count, parallel_task *task, void *context);

/* As parallel_for, for many quick items: each call of `task` gets those from `first` up to `end`. */
typedef void parallel_range_task(void *context, size_t first, size_t end, unsigned worker);
void parallel_for_ranges(unsigned jobs, size_t count, parallel_range_task *task, void *context);

/*
 * As parallel_for_ranges, for a task that adds to `counters`, of which each thread has its own. Returns their sums,
 * which saturate, for the caller to free.
 */
typedef void parallel_counting_task(const void *context, size_t first, size_t end, uint64_t *counters);
uint64_t *parallel_count(unsigned jobs, size_t count, size_t counter_count, parallel_counting_task *task,
			 const void *context);

/* For a flag that many threads may set. It is written only once, so that they can all keep it in their caches. */
static inline void flag_raise(atomic_bool *flag, bool condition)
{
	if (condition && !atomic_load_explicit(flag, memory_order_relaxed))
		atomic_store_explicit(flag, true, memory_order_relaxed);
}

/* One piece of work that runs beside the caller. A zeroed one is idle. */
struct background {
	struct pool_task task;
};

/*
 * With one job, or no thread to be had, does the work at once. `background` must be idle, and must not move until it
 * has been waited for.
 */
void background_start(struct background *background, unsigned jobs, void (*work)(void *context), void *context);
void background_wait(struct background *background);
