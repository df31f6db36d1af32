/*
 * Turns the addresses of a stack into the profile's locations. Consecutive stacks of a thread mostly share their outer
 * frames, so recent stacks are remembered, and only the frames that differ are looked up in the address space.
 */
#pragma once

#include "collect/address_space.h"
#include "collect/dsos.h"

enum { RECENT_STACK_COUNT = 32 };

struct recent_stack {
	uint64_t versions;
	/* Outermost first; without the leaf, which unlike a caller may lie in data. */
	VEC(struct located_frame) callers;
};

struct frame_resolver {
	struct dsos *dsos;
	/* Apart, because the recorded range of the kernel proper may cover its modules. */
	struct address_space *kernel_proper, *kernel_modules;
	uint32_t unknown_kernel_dso;
	struct pair_map location_by_offset; /* grouped by DSO */
	struct pair_map location_by_symbol; /* of named code, grouped by `symbol_numbers` */
	struct pair_map symbol_numbers;
	uint32_t symbol_count;
	struct recent_stack recent[RECENT_STACK_COUNT];
	VEC(struct dso_offset) places; /* of the frames of one stack */
};

void frame_resolver_init(struct frame_resolver *resolver, struct dsos *dsos);
void frame_resolver_deinit(struct frame_resolver *resolver);
/* Changes whenever that space's mappings or the kernel's do. */
uint64_t frame_resolver_versions(const struct frame_resolver *resolver, const struct address_space *user_space);
/*
 * `depth` is at least 1. Unmapped frames get a location too, since closing the gap would invent a call between their
 * neighbours.
 */
void frame_resolver_resolve(struct frame_resolver *resolver, const struct address_space *user_space,
			    const struct raw_frame *frames, size_t depth, uint32_t *locations);
