/* The calls and tail jumps in a Go binary's functions, each decoded once. For one thread. */
#pragma once

#include "symbolize/unwind/code_files.h"

/* The target of an indirect call. */
#define UNKNOWN_TARGET 0

struct call_site {
	uint64_t return_address;
	uint64_t target;
	bool has_frame; /* false for the call that grows the stack, which comes before the frame is up */
};

/* Set `file`, and zero the rest. */
struct go_calls {
	const struct code_file *file;
	struct pair_map body_by_entry, jumps_on_by_entry, grows_stack_by_entry;
	VEC(struct function_body) bodies;
	struct arena storage;
};

struct function_body {
	const struct call_site *calls; /* in order */
	size_t call_count;
	const uint64_t *tail_targets; /* entries of other functions */
	size_t tail_count;
};

/* Empty if `entry` is not that of a function. */
struct function_body go_calls_body(struct go_calls *calls, uint64_t entry);
/* Replaces `entries` with the functions that a call to `target` may end up in: it, and those that it jumps on to. */
void go_calls_destinations(struct go_calls *calls, uint64_t target, u64_vec *entries);
void go_calls_deinit(struct go_calls *calls);
