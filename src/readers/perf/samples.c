#include "readers/perf/samples.h"

#include "readers/perf/callchain.h"
#include "readers/perf/off_cpu.h"
#include "readers/perf/registers.h"

enum { MAX_WAITING_PER_THREAD = 1 << 16, BRANCH_ENTRY_SIZE = 24 };

/* No counter gets this far; sums of smaller ones are checked where they are made. */
#define MAX_PERIOD ((uint64_t)INT64_MAX)

struct parsed_sample {
	struct sample_event event;
	struct stack_fields stack;
	struct cursor counters; /* {value, id if READ_ID, lost if READ_LOST} entries */
	bool has_excess;        /* its size is too large, so it has swallowed other records */
	bool deferred;
	uint64_t cookie;
};

static uint64_t take_field(struct cursor *c, const struct attr *attr, enum sample_field field)
{
	return attr->sample_type & field ? cursor_u64(c) : 0;
}

static void parse_counters(struct cursor *c, uint64_t format, struct parsed_sample *parsed)
{
	size_t times = fields_size(format, READ_TIME_ENABLED | READ_TIME_RUNNING);
	size_t entry = 8 + fields_size(format, READ_ID | READ_LOST);
	if (format & READ_GROUP) {
		uint64_t count = cursor_u64(c);
		cursor_skip(c, times);
		parsed->counters = cursor_split_array(c, count, entry);
	} else {
		parsed->counters = cursor_split(c, times + entry);
	}
}

static void parse_dump(struct sample_reader *reader, const struct attr *attr, struct cursor *c,
		       struct parsed_sample *parsed)
{
	struct user_state *state = &reader->user_state;
	state->known = 0;
	if (attr->sample_type & SAMPLE_REGS_USER)
		registers_parse(c, attr->user_registers, reader->recording->facts.machine, state);
	state->stack = cursor_split(c, take_field(c, attr, SAMPLE_STACK_USER));
	if (state->stack.size) {
		reader->stacks->dump_size = MAX(reader->stacks->dump_size, state->stack.size);
		uint64_t valid = cursor_u64(c);
		state->stack.size = MIN(state->stack.size, valid);
	}
	parsed->event.user_state = state->known ? state : NULL;
}

/* The cursor stands after the stack dump. */
static uint64_t take_cgroup(struct cursor *c, const struct attr *attr)
{
	cursor_skip(c, fields_size(attr->sample_type,
				   SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT | SAMPLE_DATA_SRC | SAMPLE_TRANSACTION));
	bool has_registers = take_field(c, attr, SAMPLE_REGS_INTR);
	cursor_skip(c, has_registers ? fields_size(attr->interrupt_registers, UINT64_MAX) : 0);
	take_field(c, attr, SAMPLE_PHYS_ADDR);
	return cursor_u64(c);
}

/* The kernel's limit counts addresses, and not the markers between them. */
static bool is_at_depth_limit(struct cursor chain, const struct attr *attr)
{
	size_t addresses = 0;
	while (chain.size / 8 >= attr->max_stack && cursor_left(&chain))
		addresses += cursor_u64(&chain) < (uint64_t)MARKER_FIRST;
	return addresses == attr->max_stack;
}

/* Stops after the last field that is used. */
static bool parse_sample(struct sample_reader *reader, const struct attr *attr, const struct perf_record *record,
			 struct parsed_sample *parsed)
{
	struct cursor body = {record->body.data, record->body.size, .big_endian = record->body.big_endian}, *c = &body;
	uint64_t fields = attr->sample_type;
	struct sample_event *event = &parsed->event;
	take_field(c, attr, SAMPLE_IDENTIFIER);
	parsed->stack = (struct stack_fields){.attr = attr, .misc = record->misc, .ip = take_field(c, attr, SAMPLE_IP)};
	event->pid = fields & SAMPLE_TID ? (int32_t)cursor_u32(c) : UNKNOWN_TASK;
	event->tid = fields & SAMPLE_TID ? (int32_t)cursor_u32(c) : UNKNOWN_TASK;
	event->idle = event->tid == 0;
	event->time = take_field(c, attr, SAMPLE_TIME);
	cursor_skip(c, fields_size(fields, SAMPLE_ADDR | SAMPLE_ID | SAMPLE_STREAM_ID));
	event->cpu = fields & SAMPLE_CPU ? (int32_t)cursor_u32(c) : UNKNOWN_TASK;
	cursor_skip(c, fields & SAMPLE_CPU ? 4 : 0);
	event->period = fields & SAMPLE_PERIOD ? cursor_u64(c) : attr_fixed_period(attr);
	if (fields & SAMPLE_READ)
		parse_counters(c, attr->read_format, parsed);
	parsed->stack.chain = cursor_split_array(c, take_field(c, attr, SAMPLE_CALLCHAIN), 8);
	struct cursor payload = cursor_split(c, fields & SAMPLE_RAW ? cursor_u32(c) : 0);
	if (fields & SAMPLE_BRANCH_STACK) {
		uint64_t count = cursor_u64(c);
		cursor_skip(c, attr->branch_sample_type & BRANCH_HW_INDEX ? 8 : 0);
		parsed->stack.branches = cursor_split_array(c, count, BRANCH_ENTRY_SIZE);
		cursor_split_array(c, attr->branch_sample_type & BRANCH_COUNTERS ? count : 0, 8);
	}
	if (fields & (SAMPLE_REGS_USER | SAMPLE_STACK_USER))
		parse_dump(reader, attr, c, parsed);
	if (fields & SAMPLE_CGROUP)
		event->cgroup = take_cgroup(c, attr);
	event->is_walked = fields & SAMPLE_CALLCHAIN &&
			   !(attr->branch_sample_type & BRANCH_CALL_STACK && parsed->stack.branches.size);
	bool parsed_all = fields < SAMPLE_IDENTIFIER << 1 && !(fields & (SAMPLE_IDENTIFIER - SAMPLE_REGS_USER)) &&
			  !(attr->branch_sample_type & BRANCH_COUNTERS);
	parsed->has_excess = parsed_all && cursor_left(c) >= RECORD_HEADER_SIZE;
	if (attr_is_bpf_output(attr) && !off_cpu_correct_sample(reader->recording, payload, event, &parsed->stack))
		return false;
	return !c->failed && event->period <= MAX_PERIOD;
}

static waiting_list *waiting_of(struct sample_reader *reader, int32_t tid)
{
	uint32_t index = pair_map_get(&reader->waiting_by_tid, 0, (uint32_t)tid);
	if (index != NO_ID)
		return &reader->waiting.items[index];
	pair_map_put(&reader->waiting_by_tid, 0, (uint32_t)tid, reader->waiting.count);
	vec_push(&reader->waiting, (waiting_list){0});
	return vec_last(&reader->waiting);
}

/* Passes all waiting samples to the collector. One with another cookie is from an earlier entry into the kernel,
 * whose user chain was lost. */
static void release_waiting(struct sample_reader *reader, waiting_list *list, uint64_t cookie, struct cursor chain)
{
	raw_frame_vec *frames = &reader->joined_frames;
	vec_each (waiting, list) {
		struct sample_event sample = waiting->sample;
		frames->count = 0;
		vec_append(frames, sample.frames, sample.depth);
		free((void *)sample.frames);
		if (waiting->cookie == cookie)
			callchain_append_deferred(chain, frames);
		sample.frames = frames->items;
		sample.depth = frames->count;
		collector_add_sample(reader->recording->collector, &sample);
	}
	vec_free(list);
}

static void emit(struct sample_reader *reader, const struct parsed_sample *parsed)
{
	struct collector *collector = reader->recording->collector;
	if (!parsed->deferred) {
		collector_add_sample(collector, &parsed->event);
		return;
	}
	collector_note_time(collector, parsed->event.time);
	waiting_list *list = waiting_of(reader, parsed->event.tid);
	if (list->count == MAX_WAITING_PER_THREAD)
		release_waiting(reader, list, 0, cursor_over(NULL, 0));
	struct waiting_sample waiting = {parsed->event, parsed->cookie};
	waiting.sample.user_state = NULL;
	waiting.sample.branch_count = 0;
	size_t size = parsed->event.depth * sizeof *parsed->event.frames;
	waiting.sample.frames = memcpy(xmalloc(size), parsed->event.frames, size);
	vec_push(list, waiting);
}

/* Counters are running totals, for each thread if they are inherited. */
static uint64_t counter_step(struct sample_reader *reader, uint32_t thread, uint64_t id, uint64_t value)
{
	uint32_t index = pair_map_get(&reader->counter_by_id, thread, id);
	if (index == NO_ID) {
		index = (uint32_t)reader->counter_values.count;
		pair_map_put(&reader->counter_by_id, thread, id, index);
		vec_push(&reader->counter_values, 0);
	}
	uint64_t previous = reader->counter_values.items[index];
	reader->counter_values.items[index] = value;
	/* A total that fell has started again, as under a reused thread id. */
	return value >= previous ? value - previous : value;
}

static void emit_each_counter(struct sample_reader *reader, const struct attr *attr, struct parsed_sample *parsed)
{
	struct perf_recording *recording = reader->recording;
	struct cursor *c = &parsed->counters;
	uint64_t format = attr->read_format;
	while (cursor_left(c)) {
		uint64_t value = cursor_u64(c);
		if (!(format & READ_GROUP))
			cursor_skip(c, fields_size(format, READ_TIME_ENABLED | READ_TIME_RUNNING));
		uint64_t id = cursor_u64(c);
		cursor_skip(c, fields_size(format, READ_LOST));
		parsed->event.event = attrs_find_id(&recording->attrs, id);
		if (parsed->event.event == NO_ID || value > MAX_PERIOD) {
			recording->bad_records++;
			continue;
		}
		parsed->event.period = counter_step(reader, attr->inherit ? (uint32_t)parsed->event.tid : 0, id, value);
		if (parsed->event.period) {
			emit(reader, parsed);
			parsed->event.branch_count = 0; /* they are the sample's, not each counter's */
		}
	}
}

/* Only a record of all branches shows what ran between them. */
static void list_branches(struct sample_reader *reader, const struct attr *attr, struct parsed_sample *parsed)
{
	if (!reader->recording->request->selection->counts_branches ||
	    (attr->branch_sample_type & (BRANCH_ANY | BRANCH_CALL_STACK)) != BRANCH_ANY)
		return;
	reader->branches.count = 0;
	for (struct cursor c = parsed->stack.branches; cursor_left(&c); cursor_skip(&c, 8))
		for (int end = 0; end < 2; end++)
			vec_push(&reader->branches, (struct raw_frame){cursor_u64(&c), SPACE_USER});
	parsed->event.branches = reader->branches.items;
	parsed->event.branch_count = reader->branches.count / 2;
}

static void build_frames(struct sample_reader *reader, struct parsed_sample *parsed)
{
	parsed->deferred = callchain_build(&parsed->stack, &reader->frames, &parsed->cookie);
	parsed->event.frames = reader->frames.items;
	parsed->event.depth = reader->frames.count;
	bool has_dump = parsed->event.user_state && parsed->event.user_state->stack.size;
	parsed->event.lacks_stack = !parsed->stack.chain.size && !has_dump && reader->frames.count <= 1;
}

void sample_reader_take_sample(struct sample_reader *reader, uint32_t attr_index, const struct perf_record *record)
{
	struct parsed_sample parsed = {.event.event = attr_index};
	const struct attr *attr = attr_index == NO_ID ? NULL : &reader->recording->attrs.list.items[attr_index];
	if (!attr || !parse_sample(reader, attr, record, &parsed)) {
		reader->recording->bad_records++;
		return;
	}
	reader->recording->bad_records += parsed.has_excess;
	reader->stacks->were_omitted |= !(attr->sample_type & (SAMPLE_CALLCHAIN | SAMPLE_STACK_USER));
	build_frames(reader, &parsed);
	parsed.event.is_cut = is_at_depth_limit(parsed.stack.chain, attr);
	list_branches(reader, attr, &parsed);
	if (parsed.counters.size && attr->read_format & READ_ID)
		emit_each_counter(reader, attr, &parsed);
	else
		emit(reader, &parsed);
}

void sample_reader_take_run(struct sample_reader *reader, uint32_t attr_index, struct sample_run run)
{
	const struct attr *attr = &reader->recording->attrs.list.items[attr_index];
	while (run.count) {
		struct cursor records = cursor_over(run.bytes, run.size);
		struct perf_record first = record_take(&records);
		struct parsed_sample parsed = {.event.event = attr_index};
		parse_sample(reader, attr, &first, &parsed);
		parsed.event.repeats = run.count - 1;
		parsed.event.period = run.period;
		parsed.event.lacks_stack = !(attr->sample_type & SAMPLE_CALLCHAIN);
		reader->stacks->were_omitted |= parsed.event.lacks_stack;
		struct encoded_samples encoded = run_encode(attr->run_layout, &run);
		if (collector_add_samples(reader->recording->collector, &parsed.event, run.last_time, &encoded))
			return;
		sample_reader_take_sample(reader, attr_index, &first);
		run_take(attr->run_layout, &run, UINT64_MAX, 1);
	}
}

void sample_reader_take_deferred_chain(struct sample_reader *reader, uint32_t attr_index, struct perf_record record)
{
	struct cursor *c = &record.body;
	uint64_t cookie = cursor_u64(c);
	struct cursor chain = cursor_split_array(c, cursor_u64(c), 8);
	const struct attr *attr = attr_index == NO_ID ? NULL : &reader->recording->attrs.list.items[attr_index];
	int32_t tid = UNKNOWN_TASK;
	if (attr && attr->sample_type & SAMPLE_TID) {
		cursor_seek(c, c->size - attr->trailer_size + 4);
		tid = (int32_t)cursor_u32(c);
	}
	if (c->failed)
		reader->recording->bad_records++;
	else
		release_waiting(reader, waiting_of(reader, tid), cookie, chain);
}

void sample_reader_finish(struct sample_reader *reader)
{
	vec_each (list, &reader->waiting)
		release_waiting(reader, list, 0, cursor_over(NULL, 0));
	vec_free(&reader->waiting);
	vec_free(&reader->frames);
	vec_free(&reader->joined_frames);
	vec_free(&reader->branches);
	vec_free(&reader->counter_values);
	pair_map_deinit(&reader->counter_by_id);
	pair_map_deinit(&reader->waiting_by_tid);
}
