#include "collect/sample_queue.h"

/* At first most locations are new, and those are added by one thread, so the first waves are small. */
enum { BATCH_SAMPLES = 256, FIRST_WAVE_SAMPLES = BATCH_SAMPLES, WAVE_SAMPLES = 1 << 14, WAVE_BYTES = 4 << 20 };

/* Each has a cache, and the one thread that fills the waves cannot keep more busy. */
enum { MAX_WORKERS = 16 };

void sample_queue_init(struct sample_queue *queue, struct dsos *dsos, unsigned jobs)
{
	*queue = (struct sample_queue){.dsos = dsos, .jobs = MIN(jobs, MAX_WORKERS), .wave_size = FIRST_WAVE_SAMPLES};
	queue->known.samples.jobs = queue->jobs;
	queue->workers = xcalloc(queue->jobs, sizeof(struct batch_worker *));
}

static struct batch_worker *worker_numbered(struct sample_queue *queue, unsigned number)
{
	if (!queue->workers[number])
		queue->workers[number] = xcalloc(1, sizeof(struct batch_worker));
	return queue->workers[number];
}

static void fill_batch(void *context, size_t index, unsigned worker)
{
	struct sample_queue *queue = context;
	const struct sample_wave *wave = &queue->adding;
	size_t first = wave->batch_starts.items[index];
	size_t end = index + 1 < wave->batch_starts.count ? wave->batch_starts.items[index + 1] : wave->waiting.count;
	sample_batch_fill(&queue->batches.items[index], worker_numbered(queue, worker), &queue->known,
			  wave->spaces.items, wave->waiting.items + first, end - first);
}

static void store_batch(void *context, size_t index, unsigned worker)
{
	const struct sample_queue *queue = context;
	(void)worker;
	sample_batch_store(&queue->batches.items[index], queue->dsos->profile);
}

static void add_wave(void *context)
{
	enum { SAMPLES_WORTH_A_THREAD = 2048 };
	struct sample_queue *queue = context;
	struct profile *profile = queue->dsos->profile;
	size_t batches = queue->adding.batch_starts.count, before = profile->samples.count;
	while (queue->batches.count < batches)
		vec_push(&queue->batches, (struct sample_batch){0});
	parallel_for(queue->jobs, batches, fill_batch, queue);
	for (size_t i = 0; i < batches; i++)
		sample_batch_number(&queue->batches.items[i], &queue->known, profile);
	size_t threads = 1 + (profile->samples.count - before) / SAMPLES_WORTH_A_THREAD;
	parallel_for((unsigned)MIN(queue->jobs, threads), batches, store_batch, queue);
	for (size_t i = 0; i < batches; i++)
		sample_batch_add_sums(&queue->batches.items[i], profile);
}

static void empty_wave(struct sample_wave *wave)
{
	vec_each (spaces, &wave->spaces) {
		address_space_release(spaces->user);
		address_space_release(spaces->kernel_proper);
		address_space_release(spaces->kernel_modules);
	}
	wave->waiting.count = wave->batch_starts.count = wave->spaces.count = wave->samples = wave->bytes = 0;
	arena_reset(&wave->copies);
}

static void wait_for_adder(struct sample_queue *queue)
{
	background_wait(&queue->adder);
	frame_resolver_publish(&queue->known.resolver, queue->dsos);
	empty_wave(&queue->adding);
}

void sample_queue_flush(struct sample_queue *queue)
{
	wait_for_adder(queue);
	if (!queue->filling.samples)
		return;
	struct sample_wave emptied = queue->adding;
	queue->adding = queue->filling;
	queue->filling = emptied;
	queue->wave_size = MIN(2 * queue->wave_size, WAVE_SAMPLES);
	background_start(&queue->adder, queue->adding.batch_starts.count > 1 ? queue->jobs : 1, add_wave, queue);
}

void sample_queue_drain(struct sample_queue *queue)
{
	sample_queue_flush(queue);
	wait_for_adder(queue);
}

/* A space that the wave holds cannot change, so equal pointers mean equal mappings. */
static uint32_t hold_spaces(struct sample_queue *queue, const struct visible_spaces *spaces)
{
	struct sample_wave *wave = &queue->filling;
	uint32_t *last = &queue->last_spaces[hash_pair(0, (uintptr_t)spaces->user) % ARRAY_SIZE(queue->last_spaces)];
	const struct visible_spaces *held = *last < wave->spaces.count ? &wave->spaces.items[*last] : NULL;
	if (held && held->user == spaces->user && held->kernel_proper == spaces->kernel_proper &&
	    held->kernel_modules == spaces->kernel_modules)
		return *last;
	address_space_share(spaces->user);
	address_space_share(spaces->kernel_proper);
	address_space_share(spaces->kernel_modules);
	vec_push(&wave->spaces, *spaces);
	visible_spaces_note_versions(vec_last(&wave->spaces));
	return *last = (uint32_t)wave->spaces.count - 1;
}

void sample_queue_push(struct sample_queue *queue, const struct sample *sample, int64_t period,
		       const struct visible_spaces *spaces, const struct encoded_samples *encoded)
{
	struct sample_wave *wave = &queue->filling;
	uint32_t held = hold_spaces(queue, spaces);
	if (wave->samples >= wave->batch_starts.count * BATCH_SAMPLES)
		vec_push(&wave->batch_starts, (uint32_t)wave->waiting.count);
	vec_push(&wave->waiting, (struct waiting_samples){*encoded, sample->count, period, held, sample->labels,
							  sample->event, sample->is_walked});
	if (!encoded->decode)
		vec_last(&wave->waiting)->encoded.bytes = arena_copy(&wave->copies, encoded->bytes, encoded->size);
	wave->samples += encoded->decode ? sample->count : 1;
	wave->bytes += encoded->size;
	if (wave->samples >= queue->wave_size || wave->bytes >= WAVE_BYTES)
		sample_queue_flush(queue);
}

const uint32_t *sample_queue_locate(struct sample_queue *queue, const struct visible_spaces *spaces,
				    const struct raw_frame *frames, size_t count)
{
	wait_for_adder(queue);
	struct frame_lookups *lookups = &worker_numbered(queue, 0)->lookups;
	struct visible_spaces versioned = *spaces;
	visible_spaces_note_versions(&versioned);
	queue->located.locations.count = 0;
	frame_lookups_start(lookups, &queue->known.resolver, &versioned, frames, count, &queue->located);
	frame_lookups_finish(lookups, &queue->known.resolver, &queue->located);
	frame_resolver_add_missing(&queue->known.resolver, &queue->located);
	return queue->located.locations.items;
}

static void free_wave(struct sample_wave *wave)
{
	empty_wave(wave);
	vec_free(&wave->waiting);
	vec_free(&wave->batch_starts);
	vec_free(&wave->spaces);
	arena_deinit(&wave->copies);
}

void sample_queue_deinit(struct sample_queue *queue)
{
	background_wait(&queue->adder);
	free_wave(&queue->filling);
	free_wave(&queue->adding);
	frame_resolver_deinit(&queue->known.resolver);
	vec_each (batch, &queue->batches)
		sample_batch_deinit(batch);
	vec_free(&queue->batches);
	for (unsigned i = 0; i < queue->jobs; i++) {
		if (queue->workers[i])
			batch_worker_deinit(queue->workers[i]);
		free(queue->workers[i]);
	}
	free(queue->workers);
	fingerprint_table_deinit(&queue->known.samples);
	located_frames_deinit(&queue->located);
	*queue = (struct sample_queue){0};
}
