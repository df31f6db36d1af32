/* Locks, and work that must be done once. Threads themselves come from parallel.h. */
#pragma once

#include <pthread.h>

struct mutex {
	pthread_mutex_t native;
};

struct condition {
	pthread_cond_t native;
};

struct once {
	pthread_once_t native;
};

/* For static variables. */
/* clang-format off */
#define MUTEX_INITIALIZER {PTHREAD_MUTEX_INITIALIZER}
#define ONCE_INITIALIZER {PTHREAD_ONCE_INIT}
/* clang-format on */

void mutex_init(struct mutex *mutex);
void mutex_deinit(struct mutex *mutex);
void mutex_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);

void condition_init(struct condition *condition);
void condition_deinit(struct condition *condition);
/* Releases the mutex while it waits. It may wake early, so test what is waited for in a loop. */
void condition_wait(struct condition *condition, struct mutex *mutex);
void condition_wake_all(struct condition *condition);

/* Returns when `work` has been done, by this thread or another. */
void run_once(struct once *once, void (*work)(void));
