/* Locks, and work that must be done once. Threads themselves come from parallel.h. */
#pragma once

#include <stdbool.h>

#ifdef _WIN32
/* Each of Windows' types is one pointer, which starts as NULL. */
typedef void *native_mutex, *native_condition, *native_once, *native_thread;
#define NATIVE_MUTEX_INITIALIZER 0
#define NATIVE_ONCE_INITIALIZER 0
#else
#include <pthread.h>
typedef pthread_mutex_t native_mutex;
typedef pthread_cond_t native_condition;
typedef pthread_once_t native_once;
typedef pthread_t native_thread;
#define NATIVE_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define NATIVE_ONCE_INITIALIZER PTHREAD_ONCE_INIT
#endif

struct mutex {
	native_mutex native;
};

struct condition {
	native_condition native;
};

struct once {
	native_once native;
};

/* For static variables. */
/* clang-format off */
#define MUTEX_INITIALIZER {NATIVE_MUTEX_INITIALIZER}
#define ONCE_INITIALIZER {NATIVE_ONCE_INITIALIZER}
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

/* For the pool. It must not move between thread_start and thread_join. */
struct thread {
	native_thread native;
	void (*work)(void *context);
	void *context;
};

bool thread_start(struct thread *thread, void (*work)(void *context), void *context);
void thread_join(struct thread *thread);
