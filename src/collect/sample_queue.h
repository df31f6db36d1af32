/*
 * Adds samples to a profile, a batch at a time in a thread of its own. One whose raw stack was seen a moment ago needs
 * no frames, and goes straight to its sums.
 */
#pragma once

#include "base/os/parallel.h"
#include "collect/events.h"
#include "profile/samples.h"

/* 128 bits of hash, which stand for a raw stack, the mappings that it lay in, and all else that tells samples apart. */
struct fingerprint {
	uint64_t low, high;
};

struct sample_batch {
	VEC(struct sample) samples; /* of depth 0 where they repeat a recent one */
	VEC(int64_t) values;        /* count and period */
	u32_vec slots;              /* each one's place among the recent stacks, or NO_ID */
	u32_vec frames;             /* of all the samples, end to end */
};

/* Set `profile` and `jobs`, and zero the rest. Until a flush, the profile's samples and values are the queue's. */
struct sample_queue {
	struct profile *profile;
	unsigned jobs;
	struct sample_batch filling;
	struct fingerprint *recent;
	uint32_t asked, hits, samples_to_skip;

	struct background adder;
	struct sample_batch adding;
	uint32_t *recent_samples; /* the adder's side of `recent` */
};

/* Where stacks seldom repeat, looking for them costs more than it saves, so it is then tried only now and again. */
bool sample_queue_wants_fingerprint(struct sample_queue *queue);
struct fingerprint fingerprint_of(const struct sample *sample, const struct raw_frame *frames, uint64_t space_versions);
/* False if no sample with this fingerprint is remembered. */
bool sample_queue_add_again(struct sample_queue *queue, struct fingerprint fingerprint, uint64_t count, int64_t period);

/* Room for the next sample's frames. */
uint32_t *sample_queue_frames(struct sample_queue *queue, size_t depth);
/* The sample's frames, at least one, are those last written to sample_queue_frames. The fingerprint may be zeroed. */
void sample_queue_push(struct sample_queue *queue, struct sample sample, int64_t period,
		       struct fingerprint fingerprint);
/* Returns when all samples are in the profile. */
void sample_queue_flush(struct sample_queue *queue);
/* Before the profile is destroyed. */
void sample_queue_deinit(struct sample_queue *queue);
