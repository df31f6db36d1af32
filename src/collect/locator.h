/* Turns the addresses of a stack into the profile's locations. */
#pragma once

#include "collect/address_space.h"
#include "collect/images.h"

enum { RECENT_STACK_COUNT = 32 };

/* A thread's next stack mostly begins as its last did. */
struct recent_stack {
	uint64_t versions;
	VEC(struct located_frame) callers; /* outermost first; a leaf is placed by another rule */
};

struct locator {
	struct images *images;
	/* Apart, because the recorded range of the kernel proper may cover its modules. */
	struct address_space *kernel_proper, *kernel_modules;
	uint32_t unknown_kernel_image;
	struct pair_map location_by_offset;
	struct recent_stack recent[RECENT_STACK_COUNT];
	VEC(struct place) places; /* of the frames of one stack */
};

void locator_init(struct locator *locator, struct images *images);
void locator_deinit(struct locator *locator);
/* Changes whenever that space's mappings or the kernel's do. */
uint64_t locator_versions(const struct locator *locator, const struct address_space *user_space);
/*
 * `depth` is at least 1. Unmapped frames get a location too, since closing the gap would invent a call between their
 * neighbours.
 */
void locator_locate(struct locator *locator, const struct address_space *user_space, const struct raw_frame *frames,
		    size_t depth, uint32_t *locations);
