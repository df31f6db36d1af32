#include "collect/sample_queue.h"

enum { RECENT_STACKS = 1 << 17, TRIAL_SAMPLES = 1 << 15, SKIPPED_SAMPLES = 1 << 18 };

enum { BATCH_SAMPLES = 1 << 13, BATCH_FRAMES = 1 << 17 };

bool sample_queue_wants_fingerprint(struct sample_queue *queue)
{
	if (queue->samples_to_skip) {
		queue->samples_to_skip--;
		return false;
	}
	if (++queue->asked == TRIAL_SAMPLES) {
		queue->samples_to_skip = queue->hits < TRIAL_SAMPLES / 2 ? SKIPPED_SAMPLES : 0;
		queue->asked = queue->hits = 0;
	}
	return true;
}

struct fingerprint fingerprint_of(const struct sample *sample, const struct raw_frame *frames, uint64_t space_versions)
{
	uint64_t kind = (uint64_t)sample->labels << 32 | sample->event << 1 | sample->is_walked;
	uint64_t low = hash_pair(space_versions, kind), high = hash_pair(kind + sample->depth, ~space_versions);
	for (uint32_t i = 0; i < sample->depth; i++) {
		low = (low ^ frames[i].address) * 0x9e3779b97f4a7c15U;
		low ^= low >> 32;
		high = (high + frames[i].address) * 0xd6e8feb86659fd93U;
		high = (high ^ high >> 29) + frames[i].space;
	}
	return (struct fingerprint){low, high};
}

/* Takes the samples from `first` on that have frames, a few at once so that their cache misses overlap. */
static size_t add_new(struct sample_queue *queue, size_t first, uint32_t **frames)
{
	struct sample_batch *batch = &queue->adding;
	struct sample *samples = batch->samples.items + first;
	size_t count = 0;
	for (; count < MIN(batch->samples.count - first, SAMPLE_BATCH_SIZE) && samples[count].depth; count++) {
		samples[count].frames = *frames;
		*frames += samples[count].depth;
	}
	uint32_t ids[SAMPLE_BATCH_SIZE];
	profile_add_samples(queue->profile, samples, batch->values.items + 2 * first, count, ids);
	for (size_t i = 0; i < count; i++)
		if (batch->slots.items[first + i] != NO_ID)
			queue->recent_samples[batch->slots.items[first + i]] = ids[i];
	return count;
}

static void add_batch(void *context)
{
	struct sample_queue *queue = context;
	struct sample_batch *batch = &queue->adding;
	uint32_t *frames = batch->frames.items;
	for (size_t i = 0; i < batch->samples.count;) {
		if (batch->samples.items[i].depth) {
			i += add_new(queue, i, &frames);
			continue;
		}
		profile_add_to_sample(queue->profile, queue->recent_samples[batch->slots.items[i]],
				      batch->samples.items[i].count, batch->values.items + 2 * i);
		i++;
	}
	batch->samples.count = batch->values.count = batch->slots.count = batch->frames.count = 0;
}

static void hand_over(struct sample_queue *queue, unsigned jobs)
{
	background_wait(&queue->adder);
	struct sample_batch emptied = queue->adding;
	queue->adding = queue->filling;
	queue->filling = emptied;
	background_start(&queue->adder, jobs, add_batch, queue);
}

static void enqueue(struct sample_queue *queue, struct sample sample, int64_t period, uint32_t slot)
{
	struct sample_batch *batch = &queue->filling;
	batch->frames.count += sample.depth;
	vec_push(&batch->samples, sample);
	vec_push(&batch->values, (int64_t)sample.count);
	vec_push(&batch->values, period);
	vec_push(&batch->slots, slot);
	if (batch->samples.count == BATCH_SAMPLES || batch->frames.count >= BATCH_FRAMES)
		hand_over(queue, queue->jobs);
}

bool sample_queue_add_again(struct sample_queue *queue, struct fingerprint fingerprint, uint64_t count, int64_t period)
{
	uint32_t slot = fingerprint.low % RECENT_STACKS;
	if (!queue->recent || !fingerprint.low || queue->recent[slot].low != fingerprint.low ||
	    queue->recent[slot].high != fingerprint.high)
		return false;
	queue->hits++;
	enqueue(queue, (struct sample){.count = count}, period, slot);
	return true;
}

uint32_t *sample_queue_frames(struct sample_queue *queue, size_t depth)
{
	u32_vec *frames = &queue->filling.frames;
	vec_reserve(frames, frames->count + depth);
	return frames->items + frames->count;
}

void sample_queue_push(struct sample_queue *queue, struct sample sample, int64_t period, struct fingerprint fingerprint)
{
	if (!queue->recent) {
		queue->recent = xcalloc(RECENT_STACKS, sizeof *queue->recent);
		queue->recent_samples = xcalloc(RECENT_STACKS, sizeof *queue->recent_samples);
	}
	uint32_t slot = fingerprint.low ? fingerprint.low % RECENT_STACKS : NO_ID;
	if (slot != NO_ID)
		queue->recent[slot] = fingerprint;
	enqueue(queue, sample, period, slot);
}

void sample_queue_flush(struct sample_queue *queue)
{
	hand_over(queue, 1);
}

static void free_batch(struct sample_batch *batch)
{
	vec_free(&batch->samples);
	vec_free(&batch->values);
	vec_free(&batch->slots);
	vec_free(&batch->frames);
}

void sample_queue_deinit(struct sample_queue *queue)
{
	background_wait(&queue->adder);
	free_batch(&queue->filling);
	free_batch(&queue->adding);
	free(queue->recent);
	free(queue->recent_samples);
}
