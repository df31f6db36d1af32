/*
 * One worker's share of the samples that wait. It decodes and locates their stacks and looks them up in the profile,
 * which nobody changes meanwhile. What it leaves is short: sums for the stacks that the profile has, and the others.
 */
#pragma once

#include "collect/frame_resolver.h"
#include "profile/samples.h"

struct waiting_stack {
	struct encoded_stack stack; /* without `decode`, its bytes are raw frames */
	uint64_t count;
	int64_t period;
	uint32_t spaces; /* an index */
	uint32_t labels;
	string_id event;
	bool is_walked;
};

/* 128 bits of hash, which stand for a raw stack, the mappings that it lay in, and all else that tells samples apart. */
struct fingerprint {
	uint64_t low, high;
};

/* A raw stack that was seen a moment ago needs no locating. */
struct recent_stack {
	struct fingerprint fingerprint;
	uint32_t sample;
};

enum { RECENT_STACK_COUNT = 1 << 17 };

/* What all workers read. */
struct batch_context {
	const struct profile *profile;
	const struct frame_resolver *resolver;
	const struct visible_spaces *spaces;
	const struct recent_stack *recent; /* RECENT_STACK_COUNT of them, or NULL to use none */
};

/* What a thread keeps from batch to batch. A zeroed one is ready. */
struct batch_worker {
	struct frame_lookups lookups;
	raw_frame_vec frames[SAMPLE_BATCH_SIZE];
	uint32_t last_sums[256]; /* by sample: where in `sums` it may be */
};

struct sample_sum {
	uint64_t count;
	int64_t period;
	uint32_t sample;
};

/* A zeroed one is empty. */
struct sample_batch {
	VEC(struct sample_sum) sums;
	VEC(struct sample) fresh; /* those that the profile does not have; their `frames` are not set */
	VEC(int64_t) values;      /* their counts and periods */
	u64_vec hashes;           /* 0 for one that has missing locations */
	u32_vec frames;           /* theirs, end to end */
	placed_frame_vec missing;
	VEC(struct recent_stack) repeated;
	size_t recent_hits;
};

/* Replaces the content of `batch`. */
void sample_batch_fill(struct sample_batch *batch, const struct batch_context *context, struct batch_worker *worker,
		       const struct waiting_stack *stacks, size_t count);
/* For one thread, when no batch is being filled. New samples borrow their frames from the batch. */
void sample_batch_apply(struct sample_batch *batch, struct profile *profile, struct frame_resolver *resolver,
			struct recent_stack *recent);
void sample_batch_deinit(struct sample_batch *batch);
void batch_worker_deinit(struct batch_worker *worker);
