#include "base/os/thread.h"

void mutex_init(struct mutex *mutex)
{
	pthread_mutex_init(&mutex->native, NULL);
}

void mutex_deinit(struct mutex *mutex)
{
	pthread_mutex_destroy(&mutex->native);
}

void mutex_lock(struct mutex *mutex)
{
	pthread_mutex_lock(&mutex->native);
}

void mutex_unlock(struct mutex *mutex)
{
	pthread_mutex_unlock(&mutex->native);
}

void condition_init(struct condition *condition)
{
	pthread_cond_init(&condition->native, NULL);
}

void condition_deinit(struct condition *condition)
{
	pthread_cond_destroy(&condition->native);
}

void condition_wait(struct condition *condition, struct mutex *mutex)
{
	pthread_cond_wait(&condition->native, &mutex->native);
}

void condition_wake_all(struct condition *condition)
{
	pthread_cond_broadcast(&condition->native);
}

void run_once(struct once *once, void (*work)(void))
{
	pthread_once(&once->native, work);
}

static void *run(void *argument)
{
	const struct thread *thread = argument;
	thread->work(thread->context);
	return NULL;
}

bool thread_start(struct thread *thread, void (*work)(void *context), void *context)
{
	*thread = (struct thread){.work = work, .context = context};
	return pthread_create(&thread->native, NULL, run, thread) == 0;
}

void thread_join(struct thread *thread)
{
	pthread_join(thread->native, NULL);
}
