#include "readers/etl/prescan.h"

#include "base/os/parallel.h"
#include "base/os/thread.h"

enum { BUFFERS_PER_WAVE = 1024, SEEN_THREADS = 1024 };

struct prescan_worker {
	struct etl_buffer_space space;
	/* What the buffer at hand has. It is gathered first, so that the lock is held briefly. */
	VEC(struct etl_record) facts;
	VEC(struct thread_sighting) sightings;
	VEC(struct key_definition) definitions; /* `frames` is where theirs end in `frames` */
	u64_vec frames;
	struct thread_sighting seen[SEEN_THREADS]; /* some that the prescan has been given */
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

static void gather_sighting(struct prescan_worker *self, struct cursor stack)
{
	uint64_t ticks = cursor_u64(&stack);
	uint32_t pid = cursor_u32(&stack), tid = cursor_u32(&stack);
	struct thread_sighting *seen = &self->seen[tid / 4 % SEEN_THREADS]; /* ids are multiples of 4 */
	if (!tid || (seen->tid == tid && seen->pid == pid && seen->ticks <= ticks))
		return;
	*seen = (struct thread_sighting){ticks, tid, pid};
	vec_push(&self->sightings, *seen);
}

static void gather_definition(struct prescan_worker *self, struct etl_record record)
{
	uint64_t key = cursor_word(&record.payload, record.pointer_size);
	size_t count = cursor_left(&record.payload) / record.pointer_size;
	vec_reserve(&self->frames, self->frames.count + count);
	uint64_t *frames = self->frames.items + self->frames.count;
	for (size_t i = 0; i < count; i++)
		frames[i] = cursor_word(&record.payload, record.pointer_size);
	self->frames.count += count;
	vec_push(&self->definitions, (struct key_definition){key, record.moment, (uint32_t)self->frames.count});
}

/* Returns the number of samples. */
static uint64_t gather(struct prescan_worker *self, struct etl_buffer *buffer, uint64_t rank, struct cursor records)
{
	uint64_t samples = 0, stacks = 0, first_ticks = UINT64_MAX;
	self->facts.count = self->sightings.count = self->definitions.count = self->frames.count = 0;
	for (struct etl_record record; etl_record_next(&records, &record);) {
		record.moment.place = rank << 32 | records.pos;
		if (etl_is_sample_or_stack(record.event)) {
			first_ticks = MIN(first_ticks, record.moment.ticks);
			bool is_stack = etl_provider_of(&record) == PROVIDER_STACK;
			samples += !is_stack;
			stacks += is_stack;
			if (is_stack)
				gather_sighting(self, record.payload);
		} else if (record.event == EVENT_KEY_DELETED || record.event == EVENT_KEY_RUNDOWN) {
			gather_definition(self, record);
		} else if (is_fact(&record)) {
			vec_push(&self->facts, record);
		}
	}
	buffer->has_samples_or_stacks = samples || stacks;
	buffer->first_ticks = first_ticks;
	buffer->is_damaged = records.failed;
	return samples;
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

static void keep_gathered(struct prescan *prescan, const struct prescan_worker *worker)
{
	vec_each (sighting, &worker->sightings)
		note_sighting(prescan, *sighting);
	size_t start = 0;
	vec_each (definition, &worker->definitions) {
		uint32_t frames = intern(&prescan->stacks, worker->frames.items + start,
					 (definition->frames - start) * sizeof(uint64_t));
		vec_push(&prescan->definitions, (struct key_definition){definition->key, definition->moment, frames});
		start = definition->frames;
	}
	vec_each (fact, &worker->facts) {
		if (etl_provider_of(fact) == PROVIDER_LOST_EVENT) {
			prescan->losses++;
		} else {
			fact->payload.data = arena_copy(&prescan->payloads, fact->payload.data, fact->payload.size);
			vec_push(&prescan->metadata, *fact);
		}
	}
}

static void prescan_buffer(void *context, size_t index, unsigned worker)
{
	struct prescan_job *s = context;
	struct prescan_worker *self = &s->workers[worker];
	uint64_t rank = s->first_rank + index;
	struct etl_buffer *buffer = &s->trace->buffers.items[rank];
	struct cursor records;
	if (self->error.kind || !etl_buffer_load(buffer, &self->space, &records, &self->error))
		return;
	uint64_t samples = gather(self, buffer, rank, records);
	mutex_lock(&s->lock);
	s->prescan->samples += samples;
	keep_gathered(s->prescan, self);
	mutex_unlock(&s->lock);
}

static int compare_metadata(const void *a, const void *b)
{
	return etl_moment_compare(((const struct etl_record *)a)->moment, ((const struct etl_record *)b)->moment);
}

static int compare_sightings(const void *a, const void *b)
{
	const struct thread_sighting *left = a, *right = b;
	if (left->ticks != right->ticks)
		return COMPARE(left->ticks, right->ticks);
	return left->pid != right->pid ? COMPARE(left->pid, right->pid) : COMPARE(left->tid, right->tid);
}

static int compare_definitions(const void *a, const void *b)
{
	const struct key_definition *left = a, *right = b;
	return left->key != right->key ? COMPARE(left->key, right->key)
				       : etl_moment_compare(left->moment, right->moment);
}

/* Each holds a buffer, and those can be large. */
static unsigned count_workers(const struct etl_trace *trace, unsigned jobs)
{
	enum { MAX_LOADED_BYTES = 16 << 20 };
	uint32_t largest = 1;
	vec_each (buffer, &trace->buffers)
		largest = MAX(largest, buffer->used_size);
	return MIN(jobs, MAX(MAX_LOADED_BYTES / largest, 2));
}

bool prescan_trace(struct prescan *prescan, struct etl_trace *trace, const struct read_request *request,
		   struct error *err)
{
	unsigned jobs = count_workers(trace, request->jobs);
	AUTO_FREE struct prescan_worker *workers = xcalloc(jobs, sizeof *workers);
	struct prescan_job s = {prescan, trace, 0, workers, MUTEX_INITIALIZER};
	for (size_t count = trace->buffers.count; s.first_rank < count; s.first_rank += BUFFERS_PER_WAVE) {
		if (request->progress)
			request->progress(request->progress_context, s.first_rank, 4 * count);
		parallel_for(jobs, MIN(count - s.first_rank, BUFFERS_PER_WAVE), prescan_buffer, &s);
	}
	bool ok = true;
	for (struct prescan_worker *worker = workers; worker < workers + jobs; worker++) {
		if (worker->error.kind) {
			*err = worker->error;
			ok = false;
		}
		etl_buffer_space_deinit(&worker->space);
		vec_free(&worker->facts);
		vec_free(&worker->sightings);
		vec_free(&worker->definitions);
		vec_free(&worker->frames);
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

const uint64_t *prescan_find_key(const struct prescan *prescan, uint64_t key, struct etl_moment moment, size_t *count)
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
		return NULL;
	const struct interned *stack = &prescan->stacks.entries.items[prescan->definitions.items[low].frames];
	*count = stack->size / sizeof(uint64_t);
	return stack->data;
}
