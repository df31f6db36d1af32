#include "readers/etl/prescan.h"

#include "base/os/parallel.h"
#include "base/os/thread.h"

enum { BUFFERS_PER_WAVE = 1024, SEEN_THREADS = 64 };

struct prescan_worker {
	struct etl_buffer_space space;
	VEC(struct etl_record) found; /* in the buffer at hand */
	struct error error;
};

struct prescan_job {
	struct prescan *prescan;
	struct etl_trace *trace;
	size_t first_rank;
	struct prescan_worker *workers;
	struct mutex lock; /* guards the prescan */
};

static bool is_fact(const struct etl_record *record)
{
	unsigned code = etl_code_of(record);
	switch (etl_provider_of(record)) {
	case PROVIDER_PROCESS:
		return code <= 4 || code == 10 || code == 39;
	case PROVIDER_THREAD:
		return code <= 4 || code == 72;
	case PROVIDER_PERF_INFO:
		return record->event >= EVENT_SET_INTERVAL && record->event <= EVENT_COLLECTION_END;
	case PROVIDER_STACK:
		return record->event == EVENT_KEY_DELETED || record->event == EVENT_KEY_RUNDOWN;
	case PROVIDER_IMAGE_ID:
		return code == 0 || code == 36;
	case PROVIDER_CLR:
	case PROVIDER_CLR_RUNDOWN:
		return code == 143 || code == 144;
	case PROVIDER_SCRIPT:
		return code <= 10 || (code >= 39 && code <= 42);
	case PROVIDER_IMAGE:
	case PROVIDER_SYSTEM_PATHS:
	case PROVIDER_LOST_EVENT:
		return true;
	default:
		return false;
	}
}

static struct thread_sighting sighting_of(const struct etl_record *stack)
{
	struct cursor c = stack->payload;
	struct thread_sighting sighting = {.ticks = cursor_u64(&c)};
	sighting.pid = cursor_u32(&c);
	sighting.tid = cursor_u32(&c);
	return sighting;
}

static void note_sighting(struct prescan *prescan, struct thread_sighting sighting)
{
	uint32_t index = pair_map_get(&prescan->sighting_by_thread, sighting.pid, sighting.tid);
	if (index == NO_ID) {
		pair_map_put(&prescan->sighting_by_thread, sighting.pid, sighting.tid, prescan->sightings.count);
		vec_push(&prescan->sightings, sighting);
	} else if (sighting.ticks < prescan->sightings.items[index].ticks) {
		prescan->sightings.items[index] = sighting;
	}
}

static void keep(struct prescan *prescan, struct etl_record record)
{
	struct cursor *c = &record.payload;
	if (etl_is_sample_or_stack(record.event)) {
		note_sighting(prescan, sighting_of(&record));
	} else if (etl_provider_of(&record) == PROVIDER_STACK) {
		struct key_definition definition = {cursor_word(c, record.pointer_size), record.moment, 0,
						    record.pointer_size};
		definition.frames = intern(&prescan->stacks, c->data + c->pos, cursor_left(c));
		vec_push(&prescan->definitions, definition);
	} else if (etl_provider_of(&record) == PROVIDER_LOST_EVENT) {
		prescan->losses++;
	} else {
		c->data = arena_copy(&prescan->payloads, c->data, c->size);
		vec_push(&prescan->metadata, record);
	}
}

static void prescan_buffer(void *context, size_t index, unsigned worker)
{
	struct prescan_job *s = context;
	struct prescan_worker *self = &s->workers[worker];
	uint64_t rank = s->first_rank + index, samples = 0, seen[SEEN_THREADS] = {0};
	struct etl_buffer *buffer = &s->trace->buffers.items[rank];
	struct cursor records;
	if (self->error.kind || !etl_buffer_load(buffer, &self->space, &records, &self->error))
		return;
	self->found.count = 0;
	buffer->first_ticks = UINT64_MAX;
	for (struct etl_record record = {0}; etl_record_next(&records, &record);) {
		bool is_wanted = false;
		if (etl_is_sample_or_stack(record.event)) {
			buffer->has_samples_or_stacks = true;
			buffer->first_ticks = MIN(buffer->first_ticks, record.moment.ticks);
			samples += etl_provider_of(&record) == PROVIDER_PERF_INFO;
			struct thread_sighting sighting = sighting_of(&record);
			uint64_t thread = (uint64_t)sighting.pid << 32 | sighting.tid,
				 *slot = &seen[sighting.tid / 4 % SEEN_THREADS];
			is_wanted = etl_provider_of(&record) == PROVIDER_STACK && *slot != thread;
			*slot = is_wanted ? thread : *slot;
		}
		record.moment.place = rank << 32 | records.pos;
		if (is_wanted || is_fact(&record))
			vec_push(&self->found, record);
	}
	buffer->is_damaged = records.failed;
	mutex_lock(&s->lock);
	s->prescan->samples += samples;
	vec_each (record, &self->found)
		keep(s->prescan, *record);
	mutex_unlock(&s->lock);
}

static int compare_metadata(const void *a, const void *b)
{
	return etl_moment_compare(((const struct etl_record *)a)->moment, ((const struct etl_record *)b)->moment);
}

static int compare_sightings(const void *a, const void *b)
{
	const struct thread_sighting *left = a, *right = b;
	return left->ticks != right->ticks ? COMPARE(left->ticks, right->ticks) : COMPARE(left->pid, right->pid);
}

static int compare_definitions(const void *a, const void *b)
{
	const struct key_definition *left = a, *right = b;
	return left->key != right->key ? COMPARE(left->key, right->key)
				       : etl_moment_compare(left->moment, right->moment);
}

bool prescan_trace(struct prescan *prescan, struct etl_trace *trace, const struct read_request *request,
		   struct error *err)
{
	AUTO_FREE struct prescan_worker *workers = xcalloc(request->jobs, sizeof *workers);
	struct prescan_job s = {prescan, trace, 0, workers, MUTEX_INITIALIZER};
	for (size_t count = trace->buffers.count; s.first_rank < count; s.first_rank += BUFFERS_PER_WAVE) {
		if (request->progress)
			request->progress(request->progress_context, s.first_rank, 4 * count);
		parallel_for(request->jobs, MIN(count - s.first_rank, BUFFERS_PER_WAVE), prescan_buffer, &s);
	}
	bool ok = true;
	for (struct prescan_worker *worker = workers; worker < workers + request->jobs; worker++) {
		if (worker->error.kind) {
			*err = worker->error;
			ok = false;
		}
		etl_buffer_space_deinit(&worker->space);
		vec_free(&worker->found);
	}
	vec_sort(&prescan->metadata, compare_metadata);
	vec_sort(&prescan->sightings, compare_sightings);
	vec_sort(&prescan->definitions, compare_definitions);
	return ok;
}

void prescan_deinit(struct prescan *prescan)
{
	vec_free(&prescan->metadata);
	vec_free(&prescan->sightings);
	vec_free(&prescan->definitions);
	intern_table_deinit(&prescan->stacks);
	arena_deinit(&prescan->payloads);
	pair_map_deinit(&prescan->sighting_by_thread);
}

bool prescan_find_key(const struct prescan *prescan, uint64_t key, struct etl_moment moment, struct cursor *frames,
		      unsigned *pointer_size)
{
	struct key_definition wanted = {.key = key, .moment = moment};
	size_t low = 0;
	for (size_t high = prescan->definitions.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (compare_definitions(&prescan->definitions.items[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == prescan->definitions.count || prescan->definitions.items[low].key != key)
		return false;
	const struct interned *stack = &prescan->stacks.entries.items[prescan->definitions.items[low].frames];
	*frames = cursor_over(stack->data, stack->size);
	*pointer_size = prescan->definitions.items[low].pointer_size;
	return true;
}
