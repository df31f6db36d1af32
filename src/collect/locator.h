/* Turns the addresses of a stack into the profile's locations. */
#pragma once

#include "collect/address_space.h"
#include "collect/images.h"

struct locator {
	struct images *images;
	/* Apart, because the recorded range of the kernel proper may cover its modules. */
	struct address_space *kernel_proper, *kernel_modules;
	uint32_t unknown_kernel_image;
	struct pair_map location_by_offset;
	VEC(struct location) places; /* of the frames of one stack */
};

void locator_init(struct locator *locator, struct images *images);
void locator_deinit(struct locator *locator);
/* Changes whenever the kernel's mappings do. */
uint32_t locator_kernel_version(const struct locator *locator);
/* Unmapped frames get a location too, since closing the gap would invent a call between their neighbours. */
void locator_locate(struct locator *locator, const struct address_space *user_space, const struct raw_frame *frames,
		    size_t depth, uint32_t *locations);
