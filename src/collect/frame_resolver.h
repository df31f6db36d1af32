/*
 * Turns the addresses of stacks into the profile's locations. Any number of threads look locations up at once, each
 * through a cache of its own. What they do not find they list, and one thread then adds it, so that the numbers of
 * locations do not depend on timing. Unmapped frames get a location too, since closing the gap would invent a call
 * between their neighbours.
 */
#pragma once

#include "collect/address_space.h"
#include "collect/dsos.h"

/* All that is mapped for one process at one moment. */
struct visible_spaces {
	struct address_space *user;
	/* Apart, because the recorded range of the kernel proper may cover its modules. */
	struct address_space *kernel_proper, *kernel_modules;
};

struct placed_frame {
	struct dso_offset place;
	uint64_t address;
};

typedef VEC(struct placed_frame) placed_frame_vec;

struct frame_resolver {
	struct mapping unknown_kernel, unknown_user; /* stand in for none, with addresses as offsets */
	struct pair_map location_by_offset;          /* grouped by DSO */
	struct pair_map location_by_symbol;          /* of named code, grouped by `symbol_numbers` */
	struct pair_map symbol_numbers;
	uint32_t location_count;
	placed_frame_vec unpublished; /* the last locations, which the profile does not have yet */
};

/* One thread's lookups, for one resolver. A zeroed one is empty. */
struct frame_lookups {
	u32_vec locations; /* of the stacks so far, end to end */
	struct cached_location *cache;
	VEC(struct uncached_frame) uncached;
};

void frame_resolver_init(struct frame_resolver *resolver, struct dsos *dsos);
void frame_resolver_deinit(struct frame_resolver *resolver);

/* Takes one stack, leaf first. Its locations are valid only after frame_lookups_finish. */
void frame_lookups_start(struct frame_lookups *lookups, const struct frame_resolver *resolver,
			 const struct visible_spaces *spaces, const struct raw_frame *frames, size_t depth);
/* A frame that has no location yet gets NO_ID, and is appended to `missing`. */
void frame_lookups_finish(struct frame_lookups *lookups, const struct frame_resolver *resolver,
			  placed_frame_vec *missing);
void frame_lookups_deinit(struct frame_lookups *lookups);

/* Replaces each NO_ID with the location of the next frame of `missing`, and returns the rest of those. */
const struct placed_frame *frame_resolver_add_missing(struct frame_resolver *resolver, uint32_t *locations,
						      size_t count, const struct placed_frame *missing);
/* Gives the profile the locations that were added. */
void frame_resolver_publish(struct frame_resolver *resolver, struct dsos *dsos);
