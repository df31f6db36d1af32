/*
 * Adds samples to a profile. One whose raw stack was seen a moment ago goes straight to its sums. The others are added
 * a few at a time: finding a stack among many is a chain of cache misses, and a batch lets those overlap.
 */
#pragma once

#include "collect/events.h"
#include "profile/samples.h"

/* 128 bits of hash, which stand for a raw stack, the mappings that it lay in, and all else that tells samples apart. */
struct fingerprint {
	uint64_t low, high;
};

/* A zeroed queue is empty. */
struct sample_queue {
	struct sample samples[SAMPLE_BATCH_SIZE];
	struct fingerprint fingerprints[SAMPLE_BATCH_SIZE];
	int64_t values[2 * SAMPLE_BATCH_SIZE]; /* count and period */
	size_t count;
	u32_vec frames; /* of all the samples, end to end */
	struct recent_stack *recent;
	uint32_t asked, hits, resting;
};

/* Where stacks seldom repeat, looking for them costs more than it saves, so it is then tried only now and again. */
bool sample_queue_wants_fingerprint(struct sample_queue *queue);
struct fingerprint fingerprint_of(const struct sample *sample, const struct raw_frame *frames, uint64_t space_versions);
/* False if no sample with this fingerprint is remembered. */
bool sample_queue_add_again(struct sample_queue *queue, struct profile *profile, struct fingerprint fingerprint,
			    uint64_t count, int64_t period);

/* Room for the next sample's frames. */
uint32_t *sample_queue_frames(struct sample_queue *queue, size_t depth);
/* The sample's frames are those last written to sample_queue_frames. The fingerprint may be zeroed. */
void sample_queue_push(struct sample_queue *queue, struct profile *profile, struct sample sample, int64_t period,
		       struct fingerprint fingerprint);
void sample_queue_flush(struct sample_queue *queue, struct profile *profile);
void sample_queue_deinit(struct sample_queue *queue);
