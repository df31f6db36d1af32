#include "base/os/thread.h"

#include <process.h>

#include "base/os/windows/wide.h"

void mutex_init(struct mutex *mutex)
{
	InitializeSRWLock((SRWLOCK *)&mutex->native);
}

void mutex_deinit(struct mutex *mutex)
{
	(void)mutex;
}

void mutex_lock(struct mutex *mutex)
{
	AcquireSRWLockExclusive((SRWLOCK *)&mutex->native);
}

void mutex_unlock(struct mutex *mutex)
{
	ReleaseSRWLockExclusive((SRWLOCK *)&mutex->native);
}

void condition_init(struct condition *condition)
{
	InitializeConditionVariable((CONDITION_VARIABLE *)&condition->native);
}

void condition_deinit(struct condition *condition)
{
	(void)condition;
}

void condition_wait(struct condition *condition, struct mutex *mutex)
{
	SleepConditionVariableSRW((CONDITION_VARIABLE *)&condition->native, (SRWLOCK *)&mutex->native, INFINITE, 0);
}

void condition_wake_all(struct condition *condition)
{
	WakeAllConditionVariable((CONDITION_VARIABLE *)&condition->native);
}

void run_once(struct once *once, void (*work)(void))
{
	BOOL is_first = FALSE;
	if (InitOnceBeginInitialize((INIT_ONCE *)&once->native, 0, &is_first, NULL) && is_first) {
		work();
		InitOnceComplete((INIT_ONCE *)&once->native, 0, NULL);
	}
}

static unsigned WINAPI run(void *argument)
{
	const struct thread *thread = argument;
	thread->work(thread->context);
	return 0;
}

bool thread_start(struct thread *thread, void (*work)(void *context), void *context)
{
	*thread = (struct thread){.work = work, .context = context};
	thread->native = (HANDLE)_beginthreadex(NULL, 0, run, thread, 0, NULL); // NOLINT(performance-no-int-to-ptr)
	return thread->native != NULL;
}

void thread_join(struct thread *thread)
{
	WaitForSingleObject(thread->native, INFINITE);
	CloseHandle(thread->native);
}
