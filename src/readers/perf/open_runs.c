#include "readers/perf/open_runs.h"

#include "readers/perf/jit.h"

static const struct run_layout *layout_of(const struct open_run *open, const struct sample_reader *reader)
{
	return reader->recording->attrs.list.items[open->attr].run_layout;
}

/* A sample in user mode ends an exec, so until then the process's samples go one by one, in order of time. */
static bool is_in_exec(const struct open_run *open, const struct sample_reader *reader)
{
	return collector_is_in_exec(reader->recording->collector, run_pid(layout_of(open, reader), &open->run));
}

/* Its next sample lies below the limit. Returns whether any are left. */
static bool hand_on(struct open_run *open, struct sample_reader *reader, struct heap_key limit, uint32_t most)
{
	const struct run_layout *layout = layout_of(open, reader);
	uint64_t last_time = open->next.minor < limit.minor ? limit.major : limit.major - 1;
	sample_reader_take_run(reader, (uint32_t)open->attr, run_take(layout, &open->run, last_time, most));
	open->next.major = run_first_time(layout, &open->run);
	return open->run.count;
}

static void hand_on_open(open_run_vec *open, struct sample_reader *reader, struct heap_key limit)
{
	while (open->count && heap_key_is_below(open->items->next, limit)) {
		if (hand_on(open->items, reader, limit, is_in_exec(open->items, reader) ? 1 : UINT32_MAX))
			heap_reorder(open);
		else
			heap_remove_first(open);
	}
}

void open_runs_advance(open_run_vec *open, struct sample_reader *reader, const struct timed_record *begun, size_t count,
		       struct heap_key limit)
{
	enum { RUNS_AHEAD = 8 };
	/* What a JIT compiler logged has no record, but changes the mappings all the same. */
	const struct jit *jit = reader->recording->jit;
	uint64_t due;
	bool has_jit_events = jit_has_due(jit, limit.major, &due);
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(begun[MIN(i + RUNS_AHEAD, count - 1)].run.bytes);
		struct open_run run = {{begun[i].time, begun[i].number}, begun[i].run, begun[i].attr};
		if (has_jit_events || !heap_key_is_below(run.next, limit) || is_in_exec(&run, reader) ||
		    hand_on(&run, reader, limit, UINT32_MAX))
			heap_push(open, run);
	}
	while (open->count && jit_has_due(jit, limit.major, &due)) {
		hand_on_open(open, reader, (struct heap_key){due, 0});
		jit_advance(reader->recording, due);
	}
	hand_on_open(open, reader, limit);
}
