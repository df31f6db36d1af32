#include "readers/etl/replay.h"

#include <inttypes.h>

#include "readers/etl/join.h"
#include "readers/etl/merge.h"
#include "readers/etl/paths.h"
#include "readers/etl/timeline_build.h"

enum {
	TIMER_SOURCE = 0,
	USUAL_TIMER_INTERVAL = 10000,
	NANOS_PER_INTERVAL_UNIT = 100,
	IN_DPC = 1,
	IN_INTERRUPT = 2,
	MAX_COUNTERS = 1024
};

#define FILETIME_OF_1970 116444736000000000U
/* The collector's clock at the trace's start; events can be earlier. */
#define START_NANOS ((int64_t)1 << 61)

struct sample_source {
	uint32_t event, interval;
	bool interval_is_guessed;
	uint64_t guessed_samples;
};

struct replay {
	const struct etl_trace *trace;
	const struct prescan *prescan;
	struct timeline timeline;
	struct path_rules paths;
	struct collector *collector;
	struct joiner joiner;
	struct sample_event sample; /* kept, since zeroing one for each sample is slow */
	size_t next_change;
	double nanos_per_tick;
	VEC(struct sample_source) sources;
	struct pair_map source_by_number;
	uint64_t bad_samples;
};

static struct sample_source *add_source(struct replay *r, uint32_t number, const char *name, uint32_t interval)
{
	bool is_timer = number == TIMER_SOURCE;
	AUTO_FREE char *numbered = text_format("counter-%" PRIu32, number);
	const char *counter_name = *name ? name : numbered;
	const char *shown = is_timer ? "Timer" : counter_name;
	enum event_kind kind = is_timer ? EVENT_CLOCK : EVENT_CARRIER;
	struct sample_source source = {collector_add_event(r->collector, shown, kind), interval,
				       .interval_is_guessed = !interval};
	if (!interval)
		source.interval = is_timer ? USUAL_TIMER_INTERVAL : 1;
	pair_map_put(&r->source_by_number, 0, number, r->sources.count);
	vec_push(&r->sources, source);
	return vec_last(&r->sources);
}

/* NULL past the limit. */
static struct sample_source *source_numbered(struct replay *r, uint32_t number)
{
	uint32_t index = pair_map_get(&r->source_by_number, 0, number);
	if (index != NO_ID)
		return &r->sources.items[index];
	return r->sources.count < MAX_COUNTERS ? add_source(r, number, "", 0) : NULL;
}

static void map_region(struct replay *r, const struct code_region *region)
{
	const struct timeline *t = &r->timeline;
	int32_t pid = (int32_t)t->processes.items[region->process].pid;
	if (region->is_method) {
		struct code_symbol symbol = {timeline_text(t, region->name), timeline_text(t, region->file),
					     region->line, 0};
		collector_map_symbol(r->collector, pid, region->base, region->size, &symbol);
		return;
	}
	AUTO_FREE char *path = path_rules_apply(&r->paths, timeline_text(t, region->name));
	struct mapping_event mapping = {
		.pid = pid,
		.kind = MODULE_PE,
		.in_kernel = region->base >= r->joiner.first_kernel_address,
		.executable = true,
		.start = region->base,
		.size = region->size,
		.path = path,
		.build_id = timeline_text(t, region->build_id),
		.pdb_name = timeline_text(t, region->pdb_name),
		.timestamp = region->timestamp,
		.checksum = region->checksum,
	};
	collector_map(r->collector, &mapping);
}

/* An exiting process unloads its images, though its last samples still have frames in them. */
static void unmap_region(struct replay *r, const struct code_region *region)
{
	const struct lifetime *process = &r->timeline.processes.items[region->process];
	bool is_ending = process->has_ended &&
			 process->end.ticks <= add_saturating(region->last_seen.ticks, r->joiner.ticks_per_second);
	if (!is_ending)
		collector_unmap(r->collector, (int32_t)process->pid, region->base >= r->joiner.first_kernel_address,
				region->base, region->is_method);
}

static void change_thread(struct replay *r, const struct timeline_change *change)
{
	const struct lifetime *life = &r->timeline.threads.items[change->subject];
	struct joined_thread *thread = joiner_thread(&r->joiner, life->id, 0);
	if (change->kind != CHANGE_THREAD_NAME)
		joiner_end_thread(&r->joiner, thread);
	if (change->kind == CHANGE_THREAD_END)
		return;
	thread->pid = (int32_t)life->pid;
	collector_name_thread(
		r->collector, (int32_t)life->id,
		timeline_text(&r->timeline, change->kind == CHANGE_THREAD_NAME ? change->value : life->name));
}

static void apply_change(struct replay *r, const struct timeline_change *change)
{
	const struct timeline *t = &r->timeline;
	if (change->kind == CHANGE_PROCESS_START) {
		const struct lifetime *life = &t->processes.items[change->subject];
		int32_t pid = (int32_t)life->pid;
		collector_start_process(r->collector, pid, pid, false);
		collector_name_process(r->collector, pid, life->name || pid ? timeline_text(t, life->name) : "Idle");
		collector_set_command(r->collector, pid, timeline_text(t, life->command));
	} else if (change->kind == CHANGE_MAP || change->kind == CHANGE_UNMAP) {
		const struct code_region *region = &t->regions.items[change->subject];
		if (region->base >= r->joiner.first_kernel_address)
			joiner_flush(&r->joiner);
		(change->kind == CHANGE_MAP ? map_region : unmap_region)(r, region);
	} else if (change->kind == CHANGE_INTERVAL) {
		struct sample_source *source = source_numbered(r, t->counters.items[change->subject].source);
		if (source)
			source->interval = change->value;
	} else {
		change_thread(r, change);
	}
}

static uint64_t nanos_at(const struct replay *r, uint64_t ticks)
{
	double nanos = (double)(int64_t)(ticks - r->trace->header.start_ticks) * r->nanos_per_tick;
	return (uint64_t)(START_NANOS + (int64_t)MIN(MAX(nanos, -0x1p60), 0x1p60));
}

static void take_sample(struct replay *r, const struct decoded_record *record)
{
	bool is_timer = record->sample.is_timer;
	uint16_t count_or_source = record->sample.count_or_source;
	uint8_t flags = record->sample.flags;
	struct sample_source *source =
		record->is_cut_short ? NULL : source_numbered(r, is_timer ? TIMER_SOURCE : count_or_source);
	if (!source) {
		r->bad_samples++;
		return;
	}
	struct joined_thread *thread = joiner_thread(&r->joiner, record->tid, record->cpu);
	uint64_t count = is_timer ? MAX(count_or_source, 1) : 1;
	struct sample_event *event = &r->sample;
	event->event = source->event;
	event->pid = thread->pid;
	event->tid = (int32_t)record->tid;
	event->cpu = record->cpu;
	event->idle = !record->tid && !(flags & (IN_DPC | IN_INTERRUPT));
	event->time = nanos_at(r, record->moment.ticks);
	event->period = count * source->interval * (is_timer || !count_or_source ? NANOS_PER_INTERVAL_UNIT : 1);
	event->repeats = count - 1;
	event->context = flags & IN_INTERRUPT ? "interrupt" : flags & IN_DPC ? "dpc" : NULL;
	source->guessed_samples += source->interval_is_guessed;
	joiner_add_sample(&r->joiner, thread, event, record->moment.ticks, record->sample.ip);
}

static void take_record(struct replay *r, const struct decoded_record *record)
{
	const struct timeline *t = &r->timeline;
	while (r->next_change < t->changes.count &&
	       etl_moment_compare(t->changes.items[r->next_change].moment, record->moment) <= 0)
		apply_change(r, &t->changes.items[r->next_change++]);
	if (!record->is_stack) {
		take_sample(r, record);
		return;
	}
	struct joined_thread *thread = joiner_thread(&r->joiner, record->tid, record->cpu);
	if (!record->is_cut_short)
		joiner_add_stack(&r->joiner, thread, &record->stack);
}

static void take_slices(void *context, const merged_record_vec *slices, size_t count)
{
	enum { AHEAD = 16 };
	struct replay *r = context;
	for (const merged_record_vec *slice = slices; slice < slices + count; slice++) {
		for (size_t i = 0; i < slice->count; i++) {
			/* Another core wrote it, and it may span two cache lines. */
			const struct decoded_record *ahead = slice->items[MIN(i + AHEAD, slice->count - 1)].record;
			__builtin_prefetch(&ahead->moment);
			__builtin_prefetch(&ahead->stack.form);
			take_record(r, slice->items[i].record);
		}
	}
	joiner_copy_frames(&r->joiner);
}

/* A 32-bit system may give its processes 3 GiB in place of 2. */
static uint64_t first_kernel_address(const struct replay *r)
{
	if (r->trace->header.pointer_size == 8)
		return 0xffff000000000000;
	vec_each (region, &r->timeline.regions) {
		uint32_t pid = r->timeline.processes.items[region->process].pid;
		if (pid > 4 && region->base >= 0x80000000 && region->base < 0xc0000000)
			return 0xc0000000;
	}
	return 0x80000000;
}

static void prepare(struct replay *r)
{
	const struct timeline *t = &r->timeline;
	timeline_build(&r->timeline, r->prescan);
	path_rules_gather(&r->paths, r->prescan);
	vec_each (region, &t->regions)
		path_rules_learn(&r->paths, timeline_text(t, region->name));
	uint64_t rate = r->trace->header.span.ticks_per_second;
	r->nanos_per_tick = rate ? 1e9 / (double)rate : 0;
	joiner_init(&r->joiner, r->collector, first_kernel_address(r), rate);
	for (int wants_timer = 1; wants_timer >= 0; wants_timer--)
		vec_each (counter, &t->counters)
			if ((counter->source == TIMER_SOURCE) == wants_timer && r->sources.count < MAX_COUNTERS)
				add_source(r, counter->source, timeline_text(t, counter->name),
					   counter->first_interval);
	collector_name_process(r->collector, 0, "Idle");
	collector_note_time(r->collector, START_NANOS);
}

static void report_doubts(const struct replay *r, struct warnings *warnings, struct read_result *result)
{
	const char *name = r->trace->name;
	uint64_t without_stack = r->joiner.undefined_keys + r->joiner.wrong_stacks;
	if (without_stack)
		warning_add(warnings,
			    "%s: %" PRIu64 " cached stack%s missing or wrong, as in a trace that was cut or filtered; "
			    "those samples keep only what is sound, and other stacks may be wrong too",
			    name, without_stack, without_stack == 1 ? " is" : "s are");
	if (r->bad_samples)
		warning_add(warnings, "%s: skipped %" PRIu64 " damaged sample%s", name, r->bad_samples,
			    plural(r->bad_samples));
	result->damaged = without_stack || r->bad_samples;
	vec_each (source, &r->sources)
		if (source->guessed_samples)
			warning_add(warnings, "%s: it does not state its sampling interval, so %s is assumed", name,
				    source->interval == USUAL_TIMER_INTERVAL ? "the usual 1 ms"
									     : "a counter period of 1");
}

bool etl_replay(const struct etl_trace *trace, const struct prescan *prescan, const struct read_request *request,
		struct read_result *result, struct error *err)
{
	uint64_t start = trace->header.span.start;
	struct recording_facts facts = {.has_clock_offset = start > FILETIME_OF_1970};
	facts.clock_offset = (int64_t)((start - FILETIME_OF_1970) * 100 - START_NANOS);
	struct replay r = {.trace = trace, .prescan = prescan};
	r.collector = collector_create((struct collector_setup){request->selection, request->unwinder, &facts,
								&result->tally, request->jobs, .is_windows = true});
	prepare(&r);
	struct decoder decoder = {trace, prescan, r.joiner.first_kernel_address};
	bool ok = etl_merge_records(&decoder, request, take_slices, &r, err);
	joiner_finish(&r.joiner);
	collector_tally_events(r.collector);
	report_doubts(&r, request->warnings, result);
	result->profile = ok ? collector_finish(r.collector, err) : NULL;
	ok = ok && (result->profile || error_prefix(err, "%s", trace->name));
	collector_destroy(r.collector);
	timeline_deinit(&r.timeline);
	path_rules_deinit(&r.paths);
	vec_free(&r.sources);
	pair_map_deinit(&r.source_by_number);
	return ok;
}
