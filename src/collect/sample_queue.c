#include "collect/sample_queue.h"

/* At first most locations are new, and those are added by one thread, so the first waves are small. */
enum { BATCH_SAMPLES = 512, FIRST_WAVE_SAMPLES = BATCH_SAMPLES, WAVE_SAMPLES = 1 << 15, WAVE_BYTES = 4 << 20 };

enum { TRIAL_SAMPLES = 1 << 16, SKIPPED_SAMPLES = 1 << 19 };

void sample_queue_init(struct sample_queue *queue, struct dsos *dsos, unsigned jobs)
{
	*queue = (struct sample_queue){.dsos = dsos, .jobs = MAX(jobs, 1U), .wave_size = FIRST_WAVE_SAMPLES};
	queue->workers = xcalloc(queue->jobs, sizeof(struct batch_worker *));
	frame_resolver_init(&queue->resolver, dsos);
}

static struct batch_worker *worker_numbered(struct sample_queue *queue, unsigned number)
{
	if (!queue->workers[number])
		queue->workers[number] = xcalloc(1, sizeof(struct batch_worker));
	return queue->workers[number];
}

struct wave_run {
	struct sample_queue *queue;
	struct batch_context context;
};

static void fill_batch(void *context, size_t index, unsigned worker)
{
	const struct wave_run *run = context;
	const struct sample_wave *wave = &run->queue->adding;
	size_t first = index * BATCH_SAMPLES;
	sample_batch_fill(&run->queue->batches.items[index], &run->context, worker_numbered(run->queue, worker),
			  wave->stacks.items + first, MIN(wave->stacks.count - first, BATCH_SAMPLES));
}

/* Where stacks seldom repeat, looking for them costs more than it saves, so it is then tried only now and again. */
static bool tries_recent_stacks(struct sample_queue *queue, size_t samples)
{
	if (queue->asked >= TRIAL_SAMPLES) {
		queue->samples_to_skip = queue->hits < queue->asked / 3 ? SKIPPED_SAMPLES : 0;
		queue->asked = queue->hits = 0;
	}
	if (queue->samples_to_skip || samples <= FIRST_WAVE_SAMPLES) {
		queue->samples_to_skip -= MIN(queue->samples_to_skip, samples);
		return false;
	}
	queue->asked += samples;
	if (!queue->recent)
		queue->recent = xcalloc(RECENT_STACK_COUNT, sizeof *queue->recent);
	return true;
}

static void add_wave(void *context)
{
	struct sample_queue *queue = context;
	struct profile *profile = queue->dsos->profile;
	size_t samples = queue->adding.stacks.count, known = profile->samples.count;
	size_t batches = (samples + BATCH_SAMPLES - 1) / BATCH_SAMPLES;
	while (queue->batches.count < batches)
		vec_push(&queue->batches, (struct sample_batch){0});
	struct wave_run run = {queue, {profile, &queue->resolver, queue->adding.spaces.items, NULL}};
	if (tries_recent_stacks(queue, samples))
		run.context.recent = queue->recent;
	parallel_for(queue->jobs, batches, fill_batch, &run);
	for (size_t i = 0; i < batches; i++) {
		sample_batch_apply(&queue->batches.items[i], profile, &queue->resolver, queue->recent);
		queue->hits += queue->batches.items[i].recent_hits;
	}
	profile_copy_borrowed_frames(profile, known);
}

static void empty_wave(struct sample_wave *wave)
{
	vec_each (spaces, &wave->spaces) {
		address_space_release(spaces->user);
		address_space_release(spaces->kernel_proper);
		address_space_release(spaces->kernel_modules);
	}
	wave->stacks.count = wave->spaces.count = wave->bytes = 0;
	arena_reset(&wave->copies);
}

static void wait_for_adder(struct sample_queue *queue)
{
	background_wait(&queue->adder);
	frame_resolver_publish(&queue->resolver, queue->dsos);
	empty_wave(&queue->adding);
}

void sample_queue_flush(struct sample_queue *queue)
{
	wait_for_adder(queue);
	if (!queue->filling.stacks.count)
		return;
	struct sample_wave emptied = queue->adding;
	queue->adding = queue->filling;
	queue->filling = emptied;
	queue->wave_size = MIN(2 * queue->wave_size, WAVE_SAMPLES);
	background_start(&queue->adder, queue->adding.stacks.count > BATCH_SAMPLES ? queue->jobs : 1, add_wave, queue);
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
	uint32_t *last = &queue->last_spaces[address_space_version(spaces->user) % ARRAY_SIZE(queue->last_spaces)];
	if (*last < wave->spaces.count && memcmp(&wave->spaces.items[*last], spaces, sizeof *spaces) == 0)
		return *last;
	vec_push(&wave->spaces,
		 (struct visible_spaces){address_space_share(spaces->user), address_space_share(spaces->kernel_proper),
					 address_space_share(spaces->kernel_modules)});
	return *last = (uint32_t)wave->spaces.count - 1;
}

void sample_queue_push(struct sample_queue *queue, const struct sample *sample, int64_t period,
		       const struct visible_spaces *spaces, const struct encoded_stack *stack)
{
	struct sample_wave *wave = &queue->filling;
	uint32_t held = hold_spaces(queue, spaces);
	vec_reserve(&wave->stacks, wave->stacks.count + 1);
	struct waiting_stack *waiting = &wave->stacks.items[wave->stacks.count++];
	*waiting = (struct waiting_stack){*stack,         sample->count, period,           held,
					  sample->labels, sample->event, sample->is_walked};
	if (!stack->decode)
		waiting->stack.bytes = arena_copy(&wave->copies, stack->bytes, stack->size);
	wave->bytes += stack->size;
	if (wave->stacks.count >= queue->wave_size || wave->bytes >= WAVE_BYTES)
		sample_queue_flush(queue);
}

const uint32_t *sample_queue_locate(struct sample_queue *queue, const struct visible_spaces *spaces,
				    const struct raw_frame *frames, size_t count)
{
	wait_for_adder(queue);
	struct frame_lookups *lookups = &worker_numbered(queue, 0)->lookups;
	placed_frame_vec missing = {0};
	lookups->locations.count = 0;
	frame_lookups_start(lookups, &queue->resolver, spaces, frames, count);
	frame_lookups_finish(lookups, &queue->resolver, &missing);
	frame_resolver_add_missing(&queue->resolver, lookups->locations.items, count, missing.items);
	vec_free(&missing);
	return lookups->locations.items;
}

static void free_wave(struct sample_wave *wave)
{
	empty_wave(wave);
	vec_free(&wave->stacks);
	vec_free(&wave->spaces);
	arena_deinit(&wave->copies);
}

void sample_queue_deinit(struct sample_queue *queue)
{
	background_wait(&queue->adder);
	free_wave(&queue->filling);
	free_wave(&queue->adding);
	frame_resolver_deinit(&queue->resolver);
	vec_each (batch, &queue->batches)
		sample_batch_deinit(batch);
	vec_free(&queue->batches);
	for (unsigned i = 0; i < queue->jobs; i++) {
		if (queue->workers[i])
			batch_worker_deinit(queue->workers[i]);
		free(queue->workers[i]);
	}
	free(queue->workers);
	free(queue->recent);
	*queue = (struct sample_queue){0};
}
