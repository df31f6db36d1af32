/* Threads. Where none can be started, the work is done by the caller's. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* The cores that this process may run on. */
unsigned parallel_core_count(void);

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

/* One piece of work that runs beside the caller. A zeroed one is idle. */
struct background {
	pthread_t thread;
	bool running;
	void (*work)(void *context);
	void *context;
};

/* With one job, does the work at once. `background` must be idle, and must not move until it has been waited for. */
void background_start(struct background *background, unsigned jobs, void (*work)(void *context), void *context);
void background_wait(struct background *background);
