/*
 * Hands joined samples to the collector, and adds up those that repeat an earlier one. Most of a long trace's do. They
 * are told by the hashes that were made while decoding, so the thread that replays the trace never reads their frames.
 *
 * The first of a kind is handed on at once, which keeps the order of the profile. The second is held, and takes the
 * counts of all that follow.
 */
#pragma once

#include "collect/collector.h"
#include "readers/etl/decode.h"

struct stack_half {
	const uint64_t *frames;
	size_t count;
	struct stack_hash hash; /* if it has frames */
};

struct joined_sample {
	struct sample_ticket ticket;
	uint64_t ip;
	struct stack_half kernel, user;
};

struct seen_sample {
	struct stack_hash hash;
	uint64_t count, period; /* of its repeats */
};

struct held_sample {
	struct joined_sample sample;
	uint32_t seen;
};

/* Set the first two fields, and zero the rest. */
struct repeats {
	struct collector *collector;
	uint64_t first_kernel_address;

	VEC(struct seen_sample) seen;
	struct hash_index index;
	VEC(struct held_sample) held;
	struct arena held_frames;
	size_t held_frame_count;
	raw_frame_vec frames;
};

/* Takes over the tickets of up to PREFETCH_BATCH samples. */
void repeats_add(struct repeats *repeats, const struct joined_sample *const *samples, size_t count);
/* Hands on all that is held. */
void repeats_flush(struct repeats *repeats);
/* Flushes, and frees. */
void repeats_finish(struct repeats *repeats);
