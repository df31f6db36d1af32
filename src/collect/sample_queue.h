/*
 * Adds samples to a profile a few at a time. Finding a stack among many is a chain of cache misses, and a batch lets
 * those of different samples overlap. A zeroed queue is empty.
 */
#pragma once

#include "profile/samples.h"

struct sample_queue {
	struct sample samples[SAMPLE_BATCH_SIZE];
	int64_t values[2 * SAMPLE_BATCH_SIZE]; /* count and period */
	size_t count;
	u32_vec frames; /* of all the samples, end to end */
};

/* Room for the next sample's frames. */
static inline uint32_t *sample_queue_frames(struct sample_queue *queue, size_t depth)
{
	vec_reserve(&queue->frames, queue->frames.count + depth);
	return queue->frames.items + queue->frames.count;
}

static inline void sample_queue_flush(struct sample_queue *queue, struct profile *profile)
{
	for (size_t i = 0, first = 0; i < queue->count; first += queue->samples[i++].depth)
		queue->samples[i].frames = queue->frames.items + first;
	profile_add_samples(profile, queue->samples, queue->values, queue->count);
	queue->count = queue->frames.count = 0;
}

/* The sample's frames are those last written to sample_queue_frames. */
static inline void sample_queue_push(struct sample_queue *queue, struct profile *profile, struct sample sample,
				     int64_t period)
{
	queue->frames.count += sample.depth;
	queue->samples[queue->count] = sample;
	queue->values[2 * queue->count] = (int64_t)sample.count;
	queue->values[2 * queue->count + 1] = period;
	if (++queue->count == SAMPLE_BATCH_SIZE)
		sample_queue_flush(queue, profile);
}
