/*
 * Turns the addresses of stacks into the profile's locations. Any number of threads look locations up at once, each
 * through a cache of its own. What they do not find they list, and one thread then adds it, so that the numbers of
 * locations do not depend on timing. Unmapped frames get a location too, since closing the gap would invent a call
 * between their neighbours.
 */
#pragma once

#include "collect/frame_placer.h"

struct placed_frame {
	struct dso_offset place;
	uint64_t address;
	size_t position; /* among the located frames */
};

typedef VEC(struct placed_frame) placed_frame_vec;

/* Zeroed when empty. */
struct frame_resolver {
	struct pair_map location_by_offset; /* grouped by DSO */
	struct pair_map location_by_symbol; /* of named code, grouped by `symbol_numbers` */
	struct pair_map symbol_numbers;
	uint32_t location_count;
	placed_frame_vec unpublished; /* the last locations, which the profile does not have yet */
};

/* Stacks, end to end. Zeroed when empty. */
struct located_frames {
	u32_vec locations;
	placed_frame_vec missing; /* those that have no location yet */
};

/* One thread's lookups, for one resolver. Zeroed when empty. */
struct frame_lookups {
	struct frame_placer placer;
	struct cached_location *cache;
	placed_frame_vec uncached;
};

/* Appends one stack, leaf first. Several can be started at once, so that their cache misses overlap. */
void frame_lookups_start(struct frame_lookups *lookups, const struct frame_resolver *resolver,
			 const struct visible_spaces *spaces, const struct raw_frame *frames, size_t depth,
			 struct located_frames *located);
void frame_lookups_finish(struct frame_lookups *lookups, const struct frame_resolver *resolver,
			  struct located_frames *located);
void frame_lookups_deinit(struct frame_lookups *lookups);

/* Gives the missing frames their locations, while no thread looks any up. */
void frame_resolver_add_missing(struct frame_resolver *resolver, struct located_frames *located);
/* Gives the profile the locations that were added. */
void frame_resolver_publish(struct frame_resolver *resolver, struct dsos *dsos);
void frame_resolver_deinit(struct frame_resolver *resolver);
void located_frames_deinit(struct located_frames *located);
