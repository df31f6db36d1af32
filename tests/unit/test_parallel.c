/* The pool lasts as long as the process, so the order of these tests matters: the first two need it empty. */
#include "unit.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/os/file.h"
#include "base/os/parallel.h"

enum { JOBS = 3, MAX_POOL_SIZE = 2 * JOBS, WIDTH = 8 };

/* Threads other than the main one that have ever run a task. A new thread starts with a fresh `is_counted`. */
static atomic_uint threads_seen;
static _Thread_local bool is_counted;

static void count_thread(void)
{
	if (!is_counted)
		threads_seen++;
	is_counted = true;
}

static size_t living_threads(void)
{
	string_list names = {0};
	struct error err;
	assert_true(directory_list("/proc/self/task", &names, &err));
	size_t count = names.count;
	string_list_deinit(&names);
	return count;
}

static void add_one(void *context)
{
	count_thread();
	++*(atomic_uint *)context;
}

static void add_one_in_loop(void *context, size_t index, unsigned worker)
{
	(void)index, (void)worker;
	add_one(context);
}

static void assert_work_stays_with_the_caller(unsigned jobs)
{
	size_t before = living_threads();
	atomic_uint done = 0;
	struct background background = {0};
	background_start(&background, jobs, add_one, &done);
	assert_int_equal(done, 1);
	background_wait(&background);
	parallel_for(jobs, 100, add_one_in_loop, &done);
	assert_int_equal(done, 101);
	assert_int_equal(threads_seen, 0);
	assert_int_equal(living_threads(), before);
}

TEST(one_job_makes_no_thread)
{
	assert_work_stays_with_the_caller(1);
}

TEST(the_caller_works_when_no_thread_can_be_made)
{
	pthread_attr_t usual, impossible;
	pthread_getattr_default_np(&usual);
	pthread_attr_init(&impossible);
	pthread_attr_setstacksize(&impossible, SIZE_MAX / 4);
	pthread_setattr_default_np(&impossible);
	assert_work_stays_with_the_caller(JOBS);
	pthread_setattr_default_np(&usual);
	pthread_attr_destroy(&impossible);
	pthread_attr_destroy(&usual);
}

struct meeting {
	pthread_barrier_t barrier;
	atomic_uint workers; /* a bit for each */
};

static void meet(void *context, size_t index, unsigned worker)
{
	(void)index;
	struct meeting *meeting = context;
	count_thread();
	meeting->workers |= 1U << worker;
	pthread_barrier_wait(&meeting->barrier);
}

TEST(loops_and_background_work_reuse_the_same_threads)
{
	for (int round = 0; round < 20; round++) {
		struct meeting meeting = {0};
		pthread_barrier_init(&meeting.barrier, NULL, JOBS);
		parallel_for(JOBS, JOBS, meet, &meeting);
		pthread_barrier_destroy(&meeting.barrier);
		assert_int_equal(meeting.workers, (1U << JOBS) - 1);

		atomic_uint done = 0;
		struct background background = {0};
		background_start(&background, JOBS, add_one, &done);
		background_wait(&background);
		assert_int_equal(done, 1);
	}
	assert_int_equal(threads_seen, JOBS - 1);
}

static void inner_loop(void *context)
{
	parallel_for(JOBS, WIDTH, add_one_in_loop, context);
}

static void nest(void *context, size_t index, unsigned worker)
{
	(void)index, (void)worker;
	struct background backgrounds[WIDTH] = {0};
	for (size_t i = 0; i < WIDTH; i++)
		background_start(&backgrounds[i], JOBS, inner_loop, context);
	inner_loop(context);
	for (size_t i = 0; i < WIDTH; i++)
		background_wait(&backgrounds[i]);
}

TEST(nested_work_finishes)
{
	atomic_uint done = 0;
	parallel_for(JOBS, WIDTH, nest, &done);
	assert_int_equal(done, WIDTH * (WIDTH + 1) * WIDTH);
	assert_true(threads_seen >= 1 && threads_seen <= MAX_POOL_SIZE);
}

static void hold_thread(void *barrier)
{
	count_thread();
	pthread_barrier_wait(barrier);
}

TEST(a_full_pool_leaves_the_work_to_the_caller)
{
	pthread_barrier_t barrier;
	pthread_barrier_init(&barrier, NULL, MAX_POOL_SIZE + 1);
	struct background holders[MAX_POOL_SIZE] = {0};
	for (size_t i = 0; i < MAX_POOL_SIZE; i++)
		background_start(&holders[i], JOBS, hold_thread, &barrier);
	size_t before = living_threads();
	atomic_uint done = 0;
	nest(&done, 0, 0);
	assert_int_equal(done, (WIDTH + 1) * WIDTH);
	assert_int_equal(living_threads(), before);
	pthread_barrier_wait(&barrier);
	for (size_t i = 0; i < MAX_POOL_SIZE; i++)
		background_wait(&holders[i]);
	pthread_barrier_destroy(&barrier);
	assert_int_equal(threads_seen, MAX_POOL_SIZE);
}

static void mark_range(void *context, size_t first, size_t end, unsigned worker)
{
	(void)worker;
	for (size_t i = first; i < end; i++)
		((uint8_t *)context)[i]++;
}

TEST(ranges_cover_each_item_once)
{
	enum { COUNT = 10000 };
	uint8_t marks[COUNT + 1] = {0};
	parallel_for_ranges(JOBS, COUNT, mark_range, marks);
	for (size_t i = 0; i <= COUNT; i++)
		assert_int_equal(marks[i], i < COUNT);
}

static void count_by_remainder(const void *context, size_t first, size_t end, uint64_t *counters)
{
	(void)context;
	for (size_t i = first; i < end; i++)
		counters[i % 3]++;
	counters[3] = UINT64_MAX - 1;
}

TEST(the_threads_counters_are_added_up)
{
	AUTO_FREE uint64_t *sums = parallel_count(JOBS, 100000, 4, count_by_remainder, NULL);
	assert_int_equal(sums[0], 33334);
	assert_int_equal(sums[1], 33333);
	assert_int_equal(sums[2], 33333);
	assert_true(sums[3] >= UINT64_MAX - 1);
}

int main(void)
{
	is_counted = true;
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_job_makes_no_thread),
		cmocka_unit_test(the_caller_works_when_no_thread_can_be_made),
		cmocka_unit_test(loops_and_background_work_reuse_the_same_threads),
		cmocka_unit_test(nested_work_finishes),
		cmocka_unit_test(a_full_pool_leaves_the_work_to_the_caller),
		cmocka_unit_test(ranges_cover_each_item_once),
		cmocka_unit_test(the_threads_counters_are_added_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
