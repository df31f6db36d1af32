/*
 * Adds samples to a profile on all cores. They wait in a wave, each with a snapshot of its address spaces. While the
 * caller fills the next wave, workers take batches of this one. Only numbering what is new is left to one thread, so
 * samples and locations are numbered as if they had come one by one.
 */
#pragma once

#include "base/os/parallel.h"
#include "collect/sample_batch.h"

struct sample_wave {
	VEC(struct waiting_samples) waiting;
	u32_vec batch_starts;              /* in `waiting` */
	VEC(struct visible_spaces) spaces; /* it holds a share of each */
	struct arena copies;               /* of frames */
	size_t samples, bytes;
};

/* Until it is drained, the profile's samples and values are the queue's. */
struct sample_queue {
	struct dsos *dsos;
	unsigned jobs;
	struct sample_wave filling;
	size_t wave_size;
	struct located_frames located; /* for sample_queue_locate */
	uint32_t last_spaces[256];     /* by user space: where in the wave it may be */

	/* The adder has these to itself, until it has been waited for. */
	struct background adder;
	struct sample_wave adding;
	struct known_stacks known;
	VEC(struct sample_batch) batches;
	struct batch_worker **workers; /* one for each job, made at its first use */
};

void sample_queue_init(struct sample_queue *queue, struct dsos *dsos, unsigned jobs);
/* Takes all but the sample's frames from it. Copies raw frames, but not encoded samples. */
void sample_queue_push(struct sample_queue *queue, const struct sample *sample, int64_t period,
		       const struct visible_spaces *spaces, const struct encoded_samples *encoded);
/* Locates addresses that are no sample's stack. The locations are valid until the next call of any function here. */
const uint32_t *sample_queue_locate(struct sample_queue *queue, const struct visible_spaces *spaces,
				    const struct raw_frame *frames, size_t count);
/* Starts on the samples that wait. Those that were pushed before the previous flush are then done with. */
void sample_queue_flush(struct sample_queue *queue);
/* Returns when all samples and locations are in the profile. The first value of each sample is its count. */
void sample_queue_drain(struct sample_queue *queue);
/* Before the profile is destroyed. */
void sample_queue_deinit(struct sample_queue *queue);
