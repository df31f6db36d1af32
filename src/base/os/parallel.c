#include "base/os/parallel.h"

#include <stdatomic.h>

#include "base/memory.h"

void background_start(struct background *background, unsigned jobs, void (*work)(void *context), void *context)
{
	background->task = (struct pool_task){.work = work, .context = context};
	if (jobs <= 1 || !pool_try_start(&background->task, jobs))
		work(context);
}

void background_wait(struct background *background)
{
	pool_wait(&background->task);
}

struct parallel_loop {
	parallel_task *task;
	void *context;
	size_t count;
	atomic_size_t next;
};

struct loop_worker {
	struct parallel_loop *loop;
	unsigned number;
	struct pool_task task;
};

static void take_tasks(void *context)
{
	const struct loop_worker *worker = context;
	struct parallel_loop *loop = worker->loop;
	for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
		loop->task(loop->context, index, worker->number);
}

void parallel_for(unsigned jobs, size_t count, parallel_task *task, void *context)
{
	struct parallel_loop loop = {task, context, count, 0};
	unsigned threads = (unsigned)MIN(jobs, count);
	struct loop_worker *workers = xcalloc(threads, sizeof *workers);
	unsigned started = 1; /* the caller is worker 0 */
	for (; started < threads; started++) {
		struct loop_worker *worker = &workers[started];
		*worker = (struct loop_worker){&loop, started, {.work = take_tasks, .context = worker}};
		if (!pool_try_start(&worker->task, jobs))
			break;
	}
	take_tasks(&(struct loop_worker){.loop = &loop});
	for (unsigned i = 1; i < started; i++)
		pool_wait(&workers[i].task);
	free(workers);
}

enum { RANGE_SIZE = 4096 };

struct range_loop {
	parallel_range_task *task;
	void *context;
	size_t count;
};

static void take_range(void *context, size_t index, unsigned worker)
{
	const struct range_loop *ranges = context;
	ranges->task(ranges->context, index * RANGE_SIZE, MIN((index + 1) * RANGE_SIZE, ranges->count), worker);
}

void parallel_for_ranges(unsigned jobs, size_t count, parallel_range_task *task, void *context)
{
	parallel_for(jobs, (count + RANGE_SIZE - 1) / RANGE_SIZE, take_range,
		     &(struct range_loop){task, context, count});
}

struct counting_loop {
	parallel_counting_task *task;
	const void *context;
	size_t counter_count;
	uint64_t **counters; /* for each worker, from its first range on */
};

static void count_range(void *context, size_t first, size_t end, unsigned worker)
{
	const struct counting_loop *loop = context;
	if (!loop->counters[worker])
		loop->counters[worker] = xcalloc(loop->counter_count, sizeof(uint64_t));
	loop->task(loop->context, first, end, loop->counters[worker]);
}

uint64_t *parallel_count(unsigned jobs, size_t count, size_t counter_count, parallel_counting_task *task,
			 const void *context)
{
	/* Adding the threads' counters up must not cost more than counting. */
	jobs = (unsigned)MIN(jobs, 1 + count / (counter_count + 1));
	AUTO_FREE uint64_t **counters = xcalloc(jobs, sizeof *counters);
	parallel_for_ranges(jobs, count, count_range, &(struct counting_loop){task, context, counter_count, counters});
	uint64_t *sums = xcalloc(counter_count, sizeof *sums);
	for (unsigned worker = 0; worker < jobs; worker++) {
		for (size_t i = 0; counters[worker] && i < counter_count; i++)
			sums[i] = add_saturating(sums[i], counters[worker][i]);
		free(counters[worker]);
	}
	return sums;
}
