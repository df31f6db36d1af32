/*
 * What a recording's own stacks say about its code, for choosing among call sites. Where a leaf did have its frame, the
 * stack shows which site called it; and samples near a site show that it runs. Gathering resolves each location to its
 * function, judges the walk at each leaf, and then counts the calls in the sound part of every stack (seen_calls.h).
 */
#pragma once

#include "base/os/turns.h"
#include "binaries/binaries.h"
#include "unwind/functions.h"
#include "unwind/walk_faults.h"

/* One for each of the profile's locations. */
struct resolved_location {
	uint64_t address, entry; /* link addresses; `entry` is 0 outside the known functions */
	uint32_t module;
	uint32_t first_callee; /* index into `callees` plus one, or 0 */
};

struct seen_callee {
	uint64_t entry, samples;
	uint32_t next;  /* as resolved_location.first_callee */
	uint32_t count; /* of this one and those that follow */
};

/* A walked stack whose leaf is not sound. */
struct faulty_stack {
	uint32_t sample, leaf_position;
	uint32_t leaf, next; /* locations; the second is NO_ID if the stack ends at the leaf */
};

struct leaf_total {
	uint64_t address;
	uint64_t samples; /* at this address and all below */
};

typedef VEC(struct leaf_total) leaf_totals;

struct evidence {
	struct functions *functions; /* for each module; zeroed unless its code is available */
	struct resolved_location *locations;
	/* What passes over all stacks need of each location, apart so that it stays in the processor's cache. */
	bool *in_kernel;
	uint8_t *faults;       /* an enum walk_fault, for leaves */
	uint32_t *function_of; /* a location that stands for all in that function, or NO_ID */

	VEC(struct faulty_stack) faulty_stacks; /* in the order of the samples */
	bool has_unwalked_stacks;
	VEC(struct seen_callee) callees;
	struct pair_map site_by_address; /* grouped by module: the locations that have callees */
	leaf_totals *leaves;             /* for each module */
	size_t module_count, location_count;
};

/* False, leaving nothing to free, if no walked stack has its leaf in code that is available. */
bool evidence_gather(struct evidence *evidence, const struct profile *profile, struct binaries *binaries,
		     struct turn turn);
void evidence_deinit(struct evidence *evidence);

/* The index of a stack's innermost user frame, or its depth. */
static inline uint32_t evidence_user_leaf(const struct evidence *evidence, const struct sample *sample)
{
	uint32_t leaf = 0;
	while (leaf < sample->depth && evidence->in_kernel[sample->frames[leaf]])
		leaf++;
	return leaf;
}

/* The samples in which the call that returns there is seen in the function at `entry`. */
uint64_t evidence_calls_seen(const struct evidence *evidence, uint32_t module, uint64_t return_address, uint64_t entry);
/* The samples whose leaf is within `distance` bytes. */
uint64_t evidence_samples_near(const struct evidence *evidence, uint32_t module, uint64_t address, unsigned distance);
