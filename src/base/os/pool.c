#include "base/os/pool.h"

#include <stdlib.h>

#include "base/macros.h"
#include "base/os/thread.h"

enum { THREADS_PER_JOB = 2 };

struct pool_thread {
	struct thread native;
	struct condition changed; /* it got a task, finished one, or must stop */
	struct pool_task *task;
	bool must_stop;
	struct pool_thread *next_idle;
};

/* The lock guards these fields and those of every thread. */
static struct {
	struct mutex lock;
	struct pool_thread *idle; /* the last to finish comes first, as its caches are warm */
	size_t size, max_size;
} pool = {.lock = MUTEX_INITIALIZER};

/* The thread is idle before the waiter wakes, so the waiter's next task finds it and needs no new one. */
static void finish_task(struct pool_thread *thread)
{
	thread->task->thread = NULL;
	thread->task = NULL;
	thread->next_idle = pool.idle;
	pool.idle = thread;
	condition_wake_all(&thread->changed);
}

static void serve(void *argument)
{
	struct pool_thread *thread = argument;
	mutex_lock(&pool.lock);
	while (!thread->must_stop) {
		const struct pool_task *task = thread->task;
		if (!task) {
			condition_wait(&thread->changed, &pool.lock);
			continue;
		}
		mutex_unlock(&pool.lock);
		task->work(task->context);
		mutex_lock(&pool.lock);
		finish_task(thread);
	}
	mutex_unlock(&pool.lock);
}

static void free_thread(struct pool_thread *thread)
{
	condition_deinit(&thread->changed);
	free(thread);
}

static struct pool_thread *take_idle_thread(void)
{
	struct pool_thread *thread = pool.idle;
	if (thread)
		pool.idle = thread->next_idle;
	return thread;
}

/* Stale pointers on the stack of a thread that is still alive at exit would hide leaks from a leak checker. */
static void stop_idle_threads(void)
{
	mutex_lock(&pool.lock);
	for (struct pool_thread *thread; (thread = take_idle_thread()); pool.size--) {
		thread->must_stop = true;
		condition_wake_all(&thread->changed);
		mutex_unlock(&pool.lock);
		thread_join(&thread->native);
		free_thread(thread);
		mutex_lock(&pool.lock);
	}
	mutex_unlock(&pool.lock);
}

void pool_stop_first_at_exit(void)
{
	atexit(stop_idle_threads);
}

/* NULL if the system has no memory or thread to spare, which is no error. */
static struct pool_thread *make_thread(void)
{
	struct pool_thread *thread = calloc(1, sizeof *thread);
	if (!thread)
		return NULL;
	condition_init(&thread->changed);
	if (!thread_start(&thread->native, serve, thread)) {
		free_thread(thread);
		return NULL;
	}
	if (++pool.size == 1)
		pool_stop_first_at_exit();
	return thread;
}

bool pool_try_start(struct pool_task *task, unsigned jobs)
{
	mutex_lock(&pool.lock);
	pool.max_size = MAX(pool.max_size, (size_t)jobs * THREADS_PER_JOB);
	struct pool_thread *thread = take_idle_thread();
	if (!thread && pool.size < pool.max_size)
		thread = make_thread();
	task->thread = thread;
	if (thread)
		thread->task = task;
	mutex_unlock(&pool.lock);
	if (thread)
		condition_wake_all(&thread->changed);
	return thread != NULL;
}

void pool_wait(struct pool_task *task)
{
	mutex_lock(&pool.lock);
	while (task->thread)
		condition_wait(&task->thread->changed, &pool.lock);
	mutex_unlock(&pool.lock);
}
