#include "collect/locator.h"

enum { RECENT_BITS = 16 };

/* Most frames were seen a moment ago, which spares the search for their mapping. */
struct recent_address {
	uint64_t address;
	uint32_t version; /* of the address space; never 0 */
	uint32_t location;
};

void locator_init(struct locator *l, struct images *images)
{
	struct mapping_event unknown = {.kind = MODULE_MEMORY, .in_kernel = true, .path = UNKNOWN_MODULE_NAME};
	*l = (struct locator){.images = images, .unknown_kernel_image = images_add(images, &unknown)};
	l->recent = xcalloc((size_t)1 << RECENT_BITS, sizeof *l->recent);
}

void locator_deinit(struct locator *l)
{
	address_space_release(l->kernel_proper);
	address_space_release(l->kernel_modules);
	pair_map_deinit(&l->location_by_offset);
	free(l->recent);
	vec_free(&l->misses);
}

static const struct mapping *find_mapping(const struct locator *l, const struct address_space *user_space,
					  const struct raw_frame *frame)
{
	if (frame->space == SPACE_USER)
		return address_space_find(user_space, frame->address);
	if (frame->space != SPACE_KERNEL)
		return NULL;
	const struct mapping *module = address_space_find(l->kernel_modules, frame->address);
	return module ? module : address_space_find(l->kernel_proper, frame->address);
}

static void place_frame(struct locator *l, const struct address_space *user_space, const struct raw_frame *frame,
			struct place place)
{
	const struct mapping *mapping = find_mapping(l, user_space, frame);
	place.location = (struct location){.offset = frame->address, .module = NO_ID};
	/* A caller in a data mapping is junk from a walk without frame pointers. */
	if (mapping && mapping->image != NO_ID && (mapping->executable || !place.frame))
		place.location = (struct location){frame->address - mapping->start + mapping->offset, mapping->image,
						   mapping->symbol, false};
	else if (frame->space == SPACE_KERNEL || frame->space == SPACE_GUEST_KERNEL)
		place.location.module = l->unknown_kernel_image;
	if (!place.version || (mapping && !mapping->executable))
		place.slot = NULL;
	pair_map_prefetch(&l->location_by_offset, place.location.module, place.location.offset);
	vec_push(&l->misses, place);
}

static uint32_t location_at(struct locator *l, struct location wanted, uint64_t address)
{
	if (wanted.lines) /* JIT code: addresses are reused, so the name is part of what it is */
		return images_add_location(l->images, wanted, address);
	uint32_t location = pair_map_get(&l->location_by_offset, wanted.module, wanted.offset);
	if (location == NO_ID) {
		location = images_add_location(l->images, wanted, address);
		pair_map_put(&l->location_by_offset, wanted.module, wanted.offset, location);
	}
	return location;
}

uint32_t locator_kernel_version(const struct locator *l)
{
	return MAX(address_space_version(l->kernel_proper), address_space_version(l->kernel_modules));
}

void locator_locate(struct locator *l, const struct address_space *user_space, const struct raw_frame *frames,
		    size_t depth, uint32_t *locations)
{
	const uint32_t versions[SPACE_GUEST_KERNEL + 1] = {
		[SPACE_USER] = address_space_version(user_space), [SPACE_KERNEL] = locator_kernel_version(l)};
	l->misses.count = 0;
	for (uint32_t i = 0; i < depth; i++) { /* `locations` holds the slots for a moment */
		uint64_t key = frames[i].address + ((uint64_t)versions[frames[i].space] << 24);
		locations[i] = (uint32_t)(key * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS));
		__builtin_prefetch(&l->recent[locations[i]]);
	}
	for (uint32_t i = 0; i < depth; i++) {
		uint32_t version = versions[frames[i].space];
		struct recent_address *slot = &l->recent[locations[i]];
		locations[i] = slot->location;
		if (slot->address != frames[i].address || slot->version != version || !version)
			place_frame(l, user_space, &frames[i],
				    (struct place){.slot = slot, .frame = i, .version = version});
	}
	vec_each (place, &l->misses) {
		uint64_t address = frames[place->frame].address;
		locations[place->frame] = location_at(l, place->location, address);
		if (place->slot)
			*place->slot = (struct recent_address){address, place->version, locations[place->frame]};
	}
}
