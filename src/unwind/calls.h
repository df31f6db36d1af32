/* The calls and tail jumps in a binary's functions, each decoded once. For one thread. */
#pragma once

#include "objects/code/instructions.h"
#include "unwind/functions.h"

/* The target of an indirect call. */
#define UNKNOWN_TARGET 0

/* Tail calls are followed to no more functions than this. */
enum { MAX_DESTINATIONS = 32 };

struct call_site {
	uint64_t return_address;
	uint64_t target;
	bool has_frame; /* false for the call that grows the stack, which comes before the frame is up */
};

/* Set up `functions`, and zero the rest. */
struct calls {
	struct functions functions;
	struct pair_map body_by_entry, tail_calls_by_entry, grows_stack_by_entry;
	VEC(struct function_body) bodies;
	struct instruction_memo memo;
	struct arena storage;
};

struct function_body {
	const struct call_site *calls; /* in order */
	size_t call_count;
	const uint64_t
		*tail_targets; /* entries of other functions; for an IFUNC resolver, those that it chooses from */
	size_t tail_count;
	bool sets_frame_pointer;
};

/* Empty if `entry` is not that of a function. */
struct function_body calls_body(struct calls *calls, uint64_t entry);
/* The function's call that returns there, or NULL. */
const struct call_site *calls_site(struct calls *calls, uint64_t entry, uint64_t return_address);
/* Replaces `entries` with the functions that a call to `target` may end up in: it, and those that it tail-calls. */
void calls_destinations(struct calls *calls, uint64_t target, u64_vec *entries);
void calls_deinit(struct calls *calls);
