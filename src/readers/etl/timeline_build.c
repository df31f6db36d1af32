#include "readers/etl/timeline_build.h"

#include "readers/etl/regions.h"

enum opcode { OPCODE_START = 1, OPCODE_END, OPCODE_LAST_RUNDOWN = 4, OPCODE_DEFUNCT = 39, OPCODE_SET_NAME = 72 };

static void skip_security_id(struct cursor *c, uint64_t pointer_size)
{
	struct cursor first = *c, count = cursor_at(*c, c->pos + 2 * pointer_size + 1);
	cursor_skip(c, cursor_u32(&first) ? 2 * pointer_size + 8 + 4 * (uint64_t)cursor_u8(&count) : 4);
}

static void read_process(struct timeline *t, const struct etl_record *record)
{
	uint64_t pointer = record->pointer_size;
	unsigned opcode = etl_code_of(record);
	struct cursor c = cursor_at(record->payload, pointer);
	uint32_t pid = cursor_u32(&c);
	if (c.failed || !opcode)
		return;
	cursor_skip(&c, 12 + (record->version >= 3 ? pointer : 0) + (record->version >= 4 ? 4 : 0));
	skip_security_id(&c, pointer);
	uint32_t name = intern_text(&t->texts, cursor_string(&c));
	uint32_t command = record->version >= 2 ? timeline_take_text(t, &c) : 0;
	uint32_t index = opcode == OPCODE_START ? NO_ID : timeline_process(t, pid);
	struct lifetime *life =
		index == NO_ID ? timeline_begin_process(t, pid, record->moment) : &t->processes.items[index];
	/* A rundown can still list a process that has ended. */
	if (life->has_ended && opcode != OPCODE_DEFUNCT && (opcode == OPCODE_END || name != life->name))
		life = timeline_begin_process(t, pid, life->end);
	life->name = life->name ? life->name : name;
	life->command = life->command ? life->command : command;
	if (opcode == OPCODE_END) {
		life->has_ended = true;
		life->end = record->moment;
	}
}

static struct lifetime *begin_thread(struct timeline *t, uint32_t tid, uint32_t pid, struct etl_moment begin)
{
	pair_map_put(&t->latest, LATEST_THREAD, tid, t->threads.count);
	timeline_add_change(t, begin, CHANGE_THREAD_START, t->threads.count, 0);
	vec_push(&t->threads, (struct lifetime){.id = tid, .pid = pid, .begin = begin});
	return vec_last(&t->threads);
}

/* The lifetime that a thread event is about. It is a new one if the event shows that the id has been reused. */
static struct lifetime *thread_of_event(struct timeline *t, const struct etl_record *record, uint32_t tid, uint32_t pid,
					uint32_t name)
{
	unsigned opcode = etl_code_of(record);
	if (opcode == OPCODE_START)
		return begin_thread(t, tid, pid, record->moment);
	uint32_t index = pair_map_get(&t->latest, LATEST_THREAD, tid);
	if (index == NO_ID)
		return begin_thread(t, tid, pid, (struct etl_moment){0});
	struct lifetime *latest = &t->threads.items[index];
	if (!latest->has_ended)
		return latest->pid == pid ? latest : begin_thread(t, tid, pid, record->moment);
	/* A rundown can still list a thread that has ended. */
	bool is_another = latest->pid != pid || opcode == OPCODE_END || (name && name != latest->name);
	return is_another ? begin_thread(t, tid, pid, latest->end) : latest;
}

static void read_thread(struct timeline *t, const struct etl_record *record)
{
	unsigned opcode = etl_code_of(record);
	struct cursor c = record->payload;
	uint32_t first = cursor_u32(&c), second = cursor_u32(&c);
	uint32_t pid = record->version ? first : second, tid = record->version ? second : first;
	if (c.failed || !opcode || !tid)
		return;
	cursor_skip(&c, opcode == OPCODE_SET_NAME ? 0 : 8 + 7 * (uint64_t)record->pointer_size);
	uint32_t name = record->version >= 3 || opcode == OPCODE_SET_NAME ? timeline_take_text(t, &c) : 0;
	struct lifetime *life = thread_of_event(t, record, tid, pid, name);
	pair_map_put(&t->latest, ANNOUNCED_THREAD, tid, 0);
	size_t subject = (size_t)(life - t->threads.items);
	if (life->name && opcode == OPCODE_SET_NAME)
		timeline_add_change(t, record->moment, CHANGE_THREAD_NAME, subject, name);
	life->name = life->name ? life->name : name;
	if (opcode == OPCODE_END) {
		life->has_ended = true;
		life->end = record->moment;
		timeline_add_change(t, record->moment, CHANGE_THREAD_END, subject, 0);
	}
}

static void read_interval(struct timeline *t, const struct etl_record *record)
{
	struct cursor c = record->payload;
	uint32_t source = cursor_u32(&c), new_interval = cursor_u32(&c), old_interval = cursor_u32(&c);
	if (c.failed)
		return;
	if (pair_map_get(&t->latest, LATEST_COUNTER, source) == NO_ID) {
		pair_map_put(&t->latest, LATEST_COUNTER, source, t->counters.count);
		vec_push(&t->counters, (struct profile_source){.source = source});
	}
	uint32_t index = pair_map_get(&t->latest, LATEST_COUNTER, source), name = timeline_take_text(t, &c);
	struct profile_source *counter = &t->counters.items[index];
	counter->name = counter->name ? counter->name : name;
	/* Sampling starts a little before its start is logged. */
	if (!counter->first_interval)
		counter->first_interval =
			record->event == EVENT_COLLECTION_START || !old_interval ? new_interval : old_interval;
	if (record->event != EVENT_COLLECTION_END && new_interval)
		timeline_add_change(t, record->moment, CHANGE_INTERVAL, index, new_interval);
}

static void add_sighted_threads(struct timeline *t, const struct prescan *prescan)
{
	vec_each (sighting, &prescan->sightings) {
		if (!sighting->tid || pair_map_get(&t->latest, ANNOUNCED_THREAD, sighting->tid) != NO_ID ||
		    sighting->pid == UINT32_MAX)
			continue;
		bool is_first = pair_map_get(&t->latest, LATEST_THREAD, sighting->tid) == NO_ID;
		begin_thread(t, sighting->tid, sighting->pid, (struct etl_moment){is_first ? 0 : sighting->ticks, 0});
	}
}

static int compare_changes(const void *a, const void *b)
{
	const struct timeline_change *left = a, *right = b;
	int order = etl_moment_compare(left->moment, right->moment);
	if (order)
		return order;
	return left->kind != right->kind ? COMPARE(left->kind, right->kind) : COMPARE(left->number, right->number);
}

void timeline_build(struct timeline *t, const struct prescan *prescan)
{
	intern_text(&t->texts, "");
	struct region_reader regions = {.timeline = t};
	region_reader_start(&regions, prescan);
	vec_each (record, &prescan->metadata) {
		enum etl_provider provider = etl_provider_of(record);
		unsigned code = etl_code_of(record);
		if (provider == PROVIDER_PROCESS && (code <= OPCODE_LAST_RUNDOWN || code == OPCODE_DEFUNCT))
			read_process(t, record);
		else if (provider == PROVIDER_THREAD)
			read_thread(t, record);
		else if (provider == PROVIDER_PERF_INFO)
			read_interval(t, record);
		else
			region_reader_take(&regions, record);
	}
	region_reader_finish(&regions);
	add_sighted_threads(t, prescan);
	vec_sort(&t->changes, compare_changes);
}
