/*
 * The process's one pool of threads; use it through parallel.h. A thread is made when there is work and none is idle,
 * and is then kept until the process exits.
 *
 * There is no queue: work either gets a thread at once or is refused, and the caller then does it. So whoever waits
 * is waiting for work that is running, and nested use cannot deadlock.
 */
#pragma once

#include <stdbool.h>

/* One call of `work`. It must not move between pool_try_start and pool_wait. */
struct pool_task {
	void (*work)(void *context);
	void *context;
	struct pool_thread *thread; /* while it runs; guarded by the pool's lock */
};

/*
 * False if no thread is to be had. The pool grows to twice the largest `jobs` that it was given, which leaves room
 * for background work and inner loops beside a loop that uses every job.
 */
bool pool_try_start(struct pool_task *task, unsigned jobs);
/* Returns at once for a task that is zeroed, refused or finished. */
void pool_wait(struct pool_task *task);
/* Makes the pool's threads end before any exit handler that has been registered so far runs. */
void pool_stop_first_at_exit(void);
