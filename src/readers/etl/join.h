/*
 * Joins samples with their stacks. In ETW a sample holds one address. Its stack follows in separate events, which name
 * the sample by thread and timestamp: the kernel half at once, and the user half only when the thread returns to user
 * mode. That user half is logged once, and belongs to every sample taken since the thread entered the kernel.
 * Sometimes it is never logged, and those samples keep their kernel half alone.
 *
 * So each thread has a queue of open samples, which go to the collector in order, once their stack is complete or has
 * failed to come in time. A half may be a key into the kernel's stack cache; the prescan has gathered those.
 */
#pragma once

#include "readers/etl/repeats.h"

struct open_sample {
	/* Its frames stay in the trace's buffers for as long as they can, and are then copied. */
	struct joined_sample joined;
	u64_vec kernel_copy, user_copy;
	uint64_t ticks;
	uint64_t user_stamp;  /* of the user half that it was given */
	uint64_t left_kernel; /* the ticks of the thread's next sample in user mode, or 0 */
	bool awaits_user_half, has_bad_stack;
	bool is_borrower; /* it is in that list */
};

struct joined_thread {
	uint64_t id; /* its tid, or for an idle thread its CPU in the upper half */
	int32_t pid;
	u32_vec open; /* indexes into `samples`, oldest first, from `first_open` on */
	size_t first_open, awaiting;
};

enum { RECENT_THREADS = 1024 };

struct joiner {
	struct collector *collector;
	uint64_t first_kernel_address, ticks_per_second;
	uint64_t undefined_keys, wrong_stacks;

	VEC(struct joined_thread) threads;
	struct pair_map thread_by_id;
	uint32_t recent_threads[RECENT_THREADS]; /* guesses at the same, by the id's low bits */
	VEC(struct open_sample) samples;         /* reused, with the memory of their halves */
	u32_vec spare_samples;
	u32_vec closed;    /* not handed on yet, as several at once are quicker */
	u32_vec borrowers; /* the samples whose halves may lie in a buffer */
	struct repeats repeats;
};

void joiner_init(struct joiner *joiner, struct collector *collector, uint64_t first_kernel_address,
		 uint64_t ticks_per_second);
/* Every CPU's idle thread has id 0, so those are told apart by `cpu`. Valid until the next call. */
struct joined_thread *joiner_thread(struct joiner *joiner, uint32_t tid, unsigned cpu);
void joiner_add_sample(struct joiner *joiner, struct joined_thread *thread, const struct sample_event *event,
		       uint64_t ticks, uint64_t ip);
/* The frames must last until the next joiner_copy_frames. */
void joiner_add_stack(struct joiner *joiner, struct joined_thread *thread, const struct decoded_stack *event);
void joiner_copy_frames(struct joiner *joiner);
/* The samples that still wait for a user half will not get one. */
void joiner_end_thread(struct joiner *joiner, struct joined_thread *thread);
/* Hands on the closed samples. A ticket does not keep the kernel's mappings, so call it before they change. */
void joiner_flush(struct joiner *joiner);
/* Hands on all open samples, and frees the joiner. */
void joiner_finish(struct joiner *joiner);
