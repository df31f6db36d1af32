/*
 * The interface through which the collector has stacks unwound while it reads a recording. Unwinding needs the contents
 * of the binaries, which the collector knows nothing about, so src/unwind implements it.
 */
#pragma once

#include <stdatomic.h>

#include "base/cursor.h"
#include "base/machine.h"
#include "profile/profile.h"

/* A thread's user-mode state at a sample. Registers go by their DWARF numbers. */
struct user_state {
	uint16_t machine;
	uint64_t known; /* a bit for each register that has a value */
	uint64_t registers[REGISTER_COUNT];
	struct cursor stack; /* a copy, from the stack pointer up; may be empty */
};

static inline bool user_state_has(const struct user_state *state, unsigned number)
{
	return number < REGISTER_COUNT && state->known >> number & 1;
}

/* User addresses have 48 bits, and arm64 may keep a signature above them. */
static inline uint64_t address_without_signature(uint64_t address)
{
	return address & 0xffffffffffff;
}

/* A mapped binary, as far as the recording has described it. */
struct mapped_code {
	struct module module;
	_Atomic(void *) opened; /* the unwinder caches the opened binary here */
};

struct unwind_request {
	const struct profile *profile; /* has the modules' strings */
	const struct user_state *state;
	/* NULL for an address in no executable mapping. Safe in any thread. */
	struct mapped_code *(*locate)(const void *context, uint64_t address, uint64_t *offset);
	const void *context;
	/* For an unwinder with `open`: gets a binary that must be opened first. The result is then void. */
	struct mapped_code **wanted;
};

enum unwind_result {
	UNWIND_UNTOUCHED,        /* the recorded chain stands */
	UNWIND_RECOVERED_CALLER, /* the recorded chain, with the caller that it had skipped */
	UNWIND_COMPLETE,
	UNWIND_DUMP_ENDED,
	UNWIND_STUCK, /* in code that could not be followed */
	UNWIND_RESULT_COUNT
};

/* Recorded samples whose frame-pointer walk had skipped the leaf's caller. */
struct caller_counts {
	uint64_t recovered, function_only, not_recovered;
};

struct unwinder {
	/*
	 * `addresses` comes with the user part of the recorded chain, if any, and leaves as the whole user stack, with
	 * callers at their return address minus one. Threads call this at once, each as a `worker` of its own.
	 */
	enum unwind_result (*unwind)(struct unwinder *unwinder, unsigned worker, const struct unwind_request *request,
				     u64_vec *addresses);
	/* Repairs or labels the samples that are marked `is_walked`. NULL if the user wants stacks as recorded. */
	void (*recover_callers)(struct unwinder *unwinder, struct profile *profile, struct caller_counts *counts);
	/* Fills the profile's branch counts from taken branches, and from the ranges between one's target and the next
	 * one. */
	void (*trace_branches)(struct unwinder *unwinder, struct profile *profile, const struct branch_counts *branches,
			       const struct branch_counts *ranges);
	/* Opens wanted binaries side by side, as they may have to be downloaded. NULL if `unwind` opens them itself. */
	void (*open)(struct unwinder *unwinder, const struct profile *profile, struct mapped_code **codes,
		     size_t count);
	/* Hears of each build that frames lie in, as soon as one does. May be NULL. */
	void (*expect)(struct unwinder *unwinder, const char *build_id, bool is_kernel);
	unsigned jobs;
	atomic_size_t longest_cut_dump; /* of those that ended early, in bytes */
	bool has_blamed_frame_pointers; /* in a warning */
};
