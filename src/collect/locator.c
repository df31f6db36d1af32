#include "collect/locator.h"

struct place {
	uint64_t offset;
	uint32_t image, symbol; /* as in struct mapping */
};

struct located_frame {
	uint64_t address;
	enum frame_space space;
	uint32_t location;
};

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
	for (size_t i = 0; i < RECENT_STACK_COUNT; i++)
		vec_free(&l->recent[i].callers);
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

static void place_frame(const struct locator *l, const struct mapping *mapping, const struct raw_frame *frame,
			bool is_leaf, struct place *place)
{
	bool in_kernel = frame->space == SPACE_KERNEL || frame->space == SPACE_GUEST_KERNEL;
	/* A caller in a data mapping is junk from a walk without frame pointers. */
	if (mapping && mapping->image != NO_ID && (mapping->executable || is_leaf))
		*place = (struct place){frame->address - mapping->start + mapping->offset, mapping->image,
					mapping->symbol};
	else
		*place = (struct place){frame->address, in_kernel ? l->unknown_kernel_image : NO_ID, 0};
}

static uint32_t location_at(struct locator *l, const struct place *place, uint64_t address)
{
	/* JIT code's addresses are reused, so its name is part of what it is. */
	uint32_t location = place->symbol ? NO_ID : pair_map_get(&l->location_by_offset, place->image, place->offset);
	if (location != NO_ID)
		return location;
	location = images_add_location(l->images, (struct location){place->offset, place->image, place->symbol, false},
				       address);
	if (!place->symbol)
		pair_map_put(&l->location_by_offset, place->image, place->offset, location);
	return location;
}

uint64_t locator_versions(const struct locator *l, const struct address_space *user_space)
{
	uint64_t kernel = MAX(address_space_version(l->kernel_proper), address_space_version(l->kernel_modules));
	return kernel << 32 | address_space_version(user_space);
}

static void locate_anew(struct locator *l, const struct address_space *user_space, const struct raw_frame *frames,
			size_t depth, uint32_t *locations)
{
	vec_reserve(&l->places, depth);
	struct place *places = l->places.items;
	const struct mapping *latest = NULL;
	/* In two passes, so that the cache misses overlap. */
	for (size_t i = 0; i < depth; i++) {
		place_frame(l, find_mapping(l, user_space, &frames[i], &latest), &frames[i], !i, &places[i]);
		pair_map_prefetch(&l->location_by_offset, places[i].image, places[i].offset);
	}
	for (size_t i = 0; i < depth; i++)
		locations[i] = location_at(l, &places[i], frames[i].address);
}

/* Locates the outer frames that `recent` has too, and returns their count. */
static size_t locate_shared(const struct recent_stack *recent, const struct raw_frame *frames, size_t depth,
			    uint32_t *locations)
{
	size_t shared = 0;
	for (size_t most = MIN(depth - 1, recent->callers.count); shared < most; shared++) {
		const struct raw_frame *frame = &frames[depth - 1 - shared];
		const struct located_frame *known = &recent->callers.items[shared];
		if (frame->address != known->address || frame->space != known->space)
			break;
		locations[depth - 1 - shared] = known->location;
	}
	return shared;
}

void locator_locate(struct locator *l, const struct address_space *user_space, const struct raw_frame *frames,
		    size_t depth, uint32_t *locations)
{
	uint64_t versions = locator_versions(l, user_space);
	/* The outermost frame is the same in all of Go's stacks. */
	struct recent_stack *recent =
		&l->recent[hash_pair(versions, depth > 1 ? frames[depth - 2].address : 0) % RECENT_STACK_COUNT];
	size_t shared = recent->versions == versions ? locate_shared(recent, frames, depth, locations) : 0;
	locate_anew(l, user_space, frames, depth - shared, locations);
	vec_reserve(&recent->callers, depth);
	struct located_frame *next = recent->callers.items + shared;
	for (size_t i = depth - 1 - shared; i; i--)
		*next++ = (struct located_frame){frames[i].address, frames[i].space, locations[i]};
	recent->callers.count = depth - 1;
	recent->versions = versions;
}
