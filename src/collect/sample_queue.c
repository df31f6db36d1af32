#include "collect/sample_queue.h"

enum { RECENT_STACKS = 1 << 17, TRIAL_SAMPLES = 1 << 15, RESTING_SAMPLES = 1 << 18 };

struct recent_stack {
	struct fingerprint fingerprint;
	uint32_t sample_plus_one;
};

bool sample_queue_wants_fingerprint(struct sample_queue *queue)
{
	if (queue->resting) {
		queue->resting--;
		return false;
	}
	if (++queue->asked == TRIAL_SAMPLES) {
		queue->resting = queue->hits < TRIAL_SAMPLES / 2 ? RESTING_SAMPLES : 0;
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

bool sample_queue_add_again(struct sample_queue *queue, struct profile *profile, struct fingerprint fingerprint,
			    uint64_t count, int64_t period)
{
	const struct recent_stack *recent = queue->recent ? &queue->recent[fingerprint.low % RECENT_STACKS] : NULL;
	if (!recent || !recent->sample_plus_one || recent->fingerprint.low != fingerprint.low ||
	    recent->fingerprint.high != fingerprint.high)
		return false;
	queue->hits++;
	int64_t *sums = profile_values(profile, recent->sample_plus_one - 1);
	profile->samples.items[recent->sample_plus_one - 1].count += count;
	sums[0] += (int64_t)count;
	profile->overflowed |= __builtin_add_overflow(sums[1], period, &sums[1]);
	return true;
}

uint32_t *sample_queue_frames(struct sample_queue *queue, size_t depth)
{
	vec_reserve(&queue->frames, queue->frames.count + depth);
	return queue->frames.items + queue->frames.count;
}

void sample_queue_push(struct sample_queue *queue, struct profile *profile, struct sample sample, int64_t period,
		       struct fingerprint fingerprint)
{
	queue->frames.count += sample.depth;
	queue->samples[queue->count] = sample;
	queue->fingerprints[queue->count] = fingerprint;
	queue->values[2 * queue->count] = (int64_t)sample.count;
	queue->values[2 * queue->count + 1] = period;
	if (++queue->count == SAMPLE_BATCH_SIZE)
		sample_queue_flush(queue, profile);
}

void sample_queue_flush(struct sample_queue *queue, struct profile *profile)
{
	uint32_t ids[SAMPLE_BATCH_SIZE];
	for (size_t i = 0, first = 0; i < queue->count; first += queue->samples[i++].depth)
		queue->samples[i].frames = queue->frames.items + first;
	profile_add_samples(profile, queue->samples, queue->values, queue->count, ids);
	if (!queue->recent)
		queue->recent = xcalloc(RECENT_STACKS, sizeof *queue->recent);
	for (size_t i = 0; i < queue->count; i++)
		if (queue->fingerprints[i].low)
			queue->recent[queue->fingerprints[i].low % RECENT_STACKS] =
				(struct recent_stack){queue->fingerprints[i], ids[i] + 1};
	queue->count = queue->frames.count = 0;
}

void sample_queue_deinit(struct sample_queue *queue)
{
	vec_free(&queue->frames);
	free(queue->recent);
}
