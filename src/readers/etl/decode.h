/* Samples and stacks, taken apart by the threads that load the buffers, so that little is left for the one in order. */
#pragma once

#include "readers/etl/prescan.h"

/* 128 bits, which stand for a stack's frames. */
struct stack_hash {
	uint64_t low, high;
};

/* For the frames of one after those of the other. */
static inline struct stack_hash stack_hash_join(struct stack_hash first, struct stack_hash second)
{
	return (struct stack_hash){hash_pair(first.low, second.low), hash_pair(first.high, second.high)};
}

enum stack_form { STACK_PLAIN, STACK_KERNEL_KEY, STACK_USER_KEY };

struct decoded_sample {
	uint64_t ip;
	uint16_t count_or_source; /* the first for the timer, the second for a counter */
	uint8_t flags;
	bool is_timer;
};

struct decoded_stack {
	uint64_t stamp;         /* the ticks of the event that it belongs to */
	const uint64_t *frames; /* leaf first; NULL for a key that is never defined */
	struct stack_hash hash;
	uint16_t count;
	uint16_t kernel_count; /* the leading frames that are the kernel half */
	enum stack_form form;
};

struct decoded_record {
	/* The highest ticks in its buffer so far. Sorting by these never changes the order within a buffer. */
	uint64_t sort_ticks;
	struct etl_moment moment;
	uint32_t tid;
	uint16_t cpu;
	bool is_stack, is_cut_short;
	union {
		struct decoded_sample sample;
		struct decoded_stack stack;
	};
};

/* Threads may share it. */
struct decoder {
	const struct etl_trace *trace;
	const struct prescan *prescan;
	uint64_t first_kernel_address;
};

/* Zeroed when empty, and to be used again and again. Frames point into it, or into the prescan. */
struct decoded_buffer {
	VEC(struct decoded_record) records;
	struct etl_buffer_space space;
	u64_vec widened_frames;
};

/* False if the buffer is no longer what the prescan saw. */
bool decode_buffer(const struct decoder *decoder, uint32_t rank, struct decoded_buffer *decoded);
void decoded_buffer_deinit(struct decoded_buffer *decoded);
