#include "session/input_schedule.h"

#include "base/os/parallel.h"
#include "base/os/process.h"

/* Each holds a profile of its own. With four, many jobs take at most twice the memory of two. */
enum { MOST_AT_ONCE = 4 };

struct schedule {
	struct session *session;
	const struct input_list *list;
	input_merger *merge;
	struct loaded_profile *loaded;
	struct error *err;
	atomic_bool has_failed;

	/* Of the inputs that are being read side by side. */
	size_t first;
	unsigned jobs_each;
	struct turns turns;
};

static void read_and_merge(void *context, size_t task, unsigned worker)
{
	struct schedule *s = context;
	(void)worker;
	size_t index = s->first + task, count = s->list->files.count;
	struct pending_input input = {&s->list->files.items[index], s->jobs_each, .turn = {&s->turns, task},
				      .is_only_input = count == 1, .reads_ahead = true};
	if (!s->has_failed)
		pending_input_read(&input, s->session);
	turn_wait(input.turn);
	if (!s->has_failed && !s->merge(s->session, s->loaded, &input, s->err))
		s->has_failed = true;
	if (count > 1)
		s->session->progress.advance(s->session->progress.context, index + 1, count);
	turn_end(input.turn);
	pending_input_deinit(&input);
}

/* A large input keeps all cores busy by itself. A packed file or a profile takes many times its size in memory. */
static bool may_share_cores(const struct input_file *file)
{
	enum { SMALL_FILE = 4 << 20, SMALL_RECORDING = 64 << 20 };
	struct file_status status = file_status_of(file->path);
	if (text_equal(file->path, "-") || status.kind != FILE_REGULAR || file->companions.count ||
	    status.size > SMALL_RECORDING)
		return false;
	const struct input_head *head = &file->head;
	return status.size <= SMALL_FILE || (head->is_seekable && head->reader && head->reader->reads_recordings);
}

/* At least one. */
static size_t count_side_by_side(const struct schedule *s)
{
	if (binaries_placing_depends_on_order(s->session->binaries))
		return 1;
	size_t end = s->first;
	while (end < s->list->files.count && may_share_cores(&s->list->files.items[end]))
		end++;
	return MAX(end - s->first, 1);
}

bool input_schedule_run(struct session *session, const struct input_list *list, input_merger *merge,
			struct loaded_profile *loaded, struct error *err)
{
	struct schedule s = {session, list, merge, loaded, .err = err};
	unsigned jobs = MAX(session->settings->jobs, 1U);
	while (!s.has_failed && s.first < list->files.count) {
		size_t count = count_side_by_side(&s);
		unsigned at_once = (unsigned)MIN(count, MIN(jobs, MOST_AT_ONCE));
		if (at_once > 2) /* each input may meet other threads than the last */
			process_return_large_blocks();
		s.jobs_each = (jobs + at_once - 1) / at_once;
		turns_init(&s.turns, count);
		parallel_for(at_once, count, read_and_merge, &s);
		turns_deinit(&s.turns);
		s.first += count;
	}
	return !s.has_failed;
}
