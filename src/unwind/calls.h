/* The calls and tail jumps in a binary's functions, each decoded once. */
#pragma once

#include "base/os/thread.h"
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
	bool is_final;  /* the target is known to make no tail calls */
};

struct body_table {
	struct pair_map by_entry; /* grouped by the binary's number */
	VEC(const struct function_body *) list;
};

/* The functions that have been decoded, of any binaries. Threads may share it. */
struct decoded_bodies {
	struct instruction_memo *memo;
	struct mutex lock; /* guards the rest */
	struct body_table table;
	struct arena storage;
};

/* One thread's view of one binary. Set the first two fields, and zero the rest. */
struct calls {
	const struct functions *functions;
	struct decoded_bodies *decoded;
	struct body_table known;
	struct pair_map traits_by_entry;
};

void decoded_bodies_init(struct decoded_bodies *decoded);
/* When no `struct calls` is left that uses it. */
void decoded_bodies_clear(struct decoded_bodies *decoded);
void decoded_bodies_deinit(struct decoded_bodies *decoded);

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
