#include "base/os/parallel.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/memory.h"

unsigned parallel_core_count(void)
{
	cpu_set_t cores;
	return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

static void *run_background(void *argument)
{
	struct background *background = argument;
	background->work(background->context);
	return NULL;
}

void background_start(struct background *background, unsigned jobs, void (*work)(void *context), void *context)
{
	background->work = work;
	background->context = context;
	background->running = jobs > 1 && pthread_create(&background->thread, NULL, run_background, background) == 0;
	if (!background->running)
		work(context);
}

void background_wait(struct background *background)
{
	if (background->running)
		pthread_join(background->thread, NULL);
	background->running = false;
}

struct loop {
	parallel_task *task;
	void *context;
	size_t count;
	atomic_size_t next;
};

struct worker {
	struct loop *loop;
	unsigned number;
	struct background thread;
};

static void take_tasks(void *context)
{
	const struct worker *worker = context;
	struct loop *loop = worker->loop;
	for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
		loop->task(loop->context, index, worker->number);
}

void parallel_for(unsigned jobs, size_t count, parallel_task *task, void *context)
{
	struct loop loop = {task, context, count, 0};
	unsigned threads = jobs > count ? (unsigned)count : jobs;
	struct worker *workers = xcalloc(threads, sizeof *workers);
	for (unsigned i = 1; i < threads; i++) {
		workers[i] = (struct worker){.loop = &loop, .number = i};
		background_start(&workers[i].thread, jobs, take_tasks, &workers[i]);
	}
	take_tasks(&(struct worker){.loop = &loop});
	for (unsigned i = 1; i < threads; i++)
		background_wait(&workers[i].thread);
	free(workers);
}

enum { RANGE_SIZE = 4096 };

struct ranges {
	parallel_range_task *task;
	void *context;
	size_t count;
};

static void take_range(void *context, size_t index, unsigned worker)
{
	const struct ranges *ranges = context;
	ranges->task(ranges->context, index * RANGE_SIZE, MIN((index + 1) * RANGE_SIZE, ranges->count), worker);
}

void parallel_for_ranges(unsigned jobs, size_t count, parallel_range_task *task, void *context)
{
	parallel_for(jobs, (count + RANGE_SIZE - 1) / RANGE_SIZE, take_range, &(struct ranges){task, context, count});
}
