/*
 * One worker's share of the samples that wait. It goes through four steps, of which the long ones, fill and store, run
 * beside those of other batches. The other two are for one thread, which takes the batches in order.
 */
#pragma once

#include "collect/fingerprints.h"
#include "collect/frame_resolver.h"

struct waiting_samples {
	struct encoded_samples encoded; /* without `decode`, its bytes are the raw frames of one stack */
	uint64_t count;                 /* this and the period are for such a stack */
	int64_t period;
	uint32_t spaces; /* an index */
	uint32_t labels;
	string_id event;
	bool is_walked;
};

/* What has been added so far, beside the profile. Zeroed when empty. */
struct known_stacks {
	struct fingerprint_table samples;
	struct frame_resolver resolver;
};

/* What a thread keeps from batch to batch. A zeroed one is ready. */
struct batch_worker {
	struct frame_lookups lookups;
	raw_frame_vec frames[PREFETCH_BATCH];
	uint32_t last_sums[256]; /* by sample: where in `sums` it may be */
};

/* Zeroed when empty. */
struct sample_batch {
	VEC(struct sample_sum) sums;    /* for samples that the profile has */
	VEC(struct fresh_sample) fresh; /* the others */
	struct located_frames frames;   /* theirs */
	uint32_t *storage;              /* in the profile, for the frames of those that are new */
};

/* Decodes the stacks, and locates those that are not known. Replaces the content of `batch`. */
void sample_batch_fill(struct sample_batch *batch, struct batch_worker *worker, const struct known_stacks *known,
		       const struct visible_spaces *spaces, const struct waiting_samples *waiting, size_t count);
/* Numbers the new locations and samples, and makes room in the profile, which has columns for count and period. */
void sample_batch_number(struct sample_batch *batch, struct known_stacks *known, struct profile *profile);
/* Writes the new samples, once all batches are numbered. */
void sample_batch_store(const struct sample_batch *batch, struct profile *profile);
/* Adds to the values of the other samples, but not to their `count`, once all batches are stored. */
void sample_batch_add_sums(const struct sample_batch *batch, struct profile *profile);

void sample_batch_deinit(struct sample_batch *batch);
void batch_worker_deinit(struct batch_worker *worker);
