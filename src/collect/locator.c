#include "collect/locator.h"

void locator_init(struct locator *l, struct images *images)
{
	struct mapping_event unknown = {.kind = MODULE_MEMORY, .in_kernel = true, .path = UNKNOWN_MODULE_NAME};
	*l = (struct locator){.images = images, .unknown_kernel_image = images_add(images, &unknown)};
}

void locator_deinit(struct locator *l)
{
	address_space_release(l->kernel_proper);
	address_space_release(l->kernel_modules);
	pair_map_deinit(&l->location_by_offset);
	vec_free(&l->places);
}

/* `latest` is the user mapping of an earlier frame, which most frames share. */
static const struct mapping *find_mapping(const struct locator *l, const struct address_space *user_space,
					  const struct raw_frame *frame, const struct mapping **latest)
{
	if (frame->space == SPACE_USER) {
		if (!*latest || frame->address < (*latest)->start || frame->address >= (*latest)->end)
			*latest = address_space_find(user_space, frame->address);
		return *latest;
	}
	if (frame->space != SPACE_KERNEL)
		return NULL;
	const struct mapping *module = address_space_find(l->kernel_modules, frame->address);
	return module ? module : address_space_find(l->kernel_proper, frame->address);
}

static struct location place_frame(const struct locator *l, const struct mapping *mapping,
				   const struct raw_frame *frame, bool is_leaf)
{
	/* A caller in a data mapping is junk from a walk without frame pointers. */
	if (mapping && mapping->image != NO_ID && (mapping->executable || is_leaf))
		return (struct location){frame->address - mapping->start + mapping->offset, mapping->image,
					 mapping->symbol, false};
	bool in_kernel = frame->space == SPACE_KERNEL || frame->space == SPACE_GUEST_KERNEL;
	return (struct location){.offset = frame->address, .module = in_kernel ? l->unknown_kernel_image : NO_ID};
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
	vec_reserve(&l->places, depth);
	struct location *places = l->places.items;
	const struct mapping *latest = NULL;
	/* In two passes, so that the cache misses overlap. */
	for (size_t i = 0; i < depth; i++) {
		places[i] = place_frame(l, find_mapping(l, user_space, &frames[i], &latest), &frames[i], !i);
		pair_map_prefetch(&l->location_by_offset, places[i].module, places[i].offset);
	}
	for (size_t i = 0; i < depth; i++)
		locations[i] = location_at(l, places[i], frames[i].address);
}
