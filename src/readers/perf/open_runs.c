#include "readers/perf/open_runs.h"

#include "readers/perf/jit.h"

/* Samples at that very time are included if they come before `next` in the file, or there is none. */
static void hand_on_up_to(timed_record_vec *runs, struct sample_reader *reader, uint64_t time,
			  const struct timed_record *next)
{
	enum { RUNS_AHEAD = 8 };
	size_t kept = 0;
	vec_each (open, runs) {
		__builtin_prefetch(open[MIN(vec_last(runs) - open, RUNS_AHEAD)].run.bytes);
		bool is_later_in_file = next && (int32_t)(open->number - next->number) > 0;
		const struct run_layout *layout = reader->recording->attrs.list.items[open->attr].run_layout;
		struct sample_run run = run_take(layout, &open->run, time - (is_later_in_file && time), UINT32_MAX);
		sample_reader_take_run(reader, open->attr, run);
		if (open->run.count)
			runs->items[kept++] = *open;
	}
	runs->count = kept;
}

/* What a JIT compiler logged has no record, but changes the mappings all the same. */
static void advance(timed_record_vec *runs, struct sample_reader *reader, uint64_t time,
		    const struct timed_record *next)
{
	for (uint64_t due; runs->count && jit_has_due(reader->recording->jit, time, &due);) {
		if (due)
			hand_on_up_to(runs, reader, due - 1, NULL);
		jit_advance(reader->recording, due);
	}
	hand_on_up_to(runs, reader, time, next);
}

void open_runs_advance(timed_record_vec *runs, struct sample_reader *reader, const struct timed_record *next)
{
	if (runs->count)
		advance(runs, reader, next->time, next);
}

void open_runs_release(timed_record_vec *runs, struct sample_reader *reader, uint64_t time)
{
	uint64_t last_end = 0;
	vec_each (open, runs)
		if (open->run.last_time <= time)
			last_end = MAX(last_end, open->run.last_time);
	advance(runs, reader, last_end, NULL);
}
