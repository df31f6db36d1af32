#include "collect/frame_resolver.h"

struct located_frame {
	uint64_t address;
	enum frame_space space;
	uint32_t location;
};

void frame_resolver_init(struct frame_resolver *r, struct dsos *dsos)
{
	struct mapping_event unknown = {.kind = MODULE_MEMORY, .in_kernel = true, .path = UNKNOWN_MODULE_NAME};
	*r = (struct frame_resolver){.dsos = dsos, .unknown_kernel_dso = dsos_add(dsos, &unknown)};
}

void frame_resolver_deinit(struct frame_resolver *r)
{
	address_space_release(r->kernel_proper);
	address_space_release(r->kernel_modules);
	pair_map_deinit(&r->location_by_offset);
	pair_map_deinit(&r->location_by_symbol);
	pair_map_deinit(&r->symbol_numbers);
	vec_free(&r->places);
	for (size_t i = 0; i < RECENT_STACK_COUNT; i++)
		vec_free(&r->recent[i].callers);
}

/* `latest` is the user mapping of an earlier frame, which most frames share. */
static const struct mapping *find_mapping(const struct frame_resolver *r, const struct address_space *user_space,
					  const struct raw_frame *frame, const struct mapping **latest)
{
	if (frame->space == SPACE_USER) {
		if (!*latest || frame->address < (*latest)->start || frame->address >= (*latest)->end)
			*latest = address_space_find(user_space, frame->address);
		return *latest;
	}
	if (frame->space != SPACE_KERNEL)
		return NULL;
	const struct mapping *module = address_space_find(r->kernel_modules, frame->address);
	return module ? module : address_space_find(r->kernel_proper, frame->address);
}

static void place_frame(const struct frame_resolver *r, const struct mapping *mapping, const struct raw_frame *frame,
			bool is_leaf, struct dso_offset *place)
{
	bool in_kernel = frame->space == SPACE_KERNEL || frame->space == SPACE_GUEST_KERNEL;
	/* A caller in a data mapping is junk from a walk without frame pointers. */
	if (mapping && mapping->backing != NO_ID && (mapping->executable || is_leaf))
		*place = (struct dso_offset){frame->address - mapping->start + mapping->offset, mapping->backing,
					     mapping->symbol};
	else
		*place = (struct dso_offset){frame->address, in_kernel ? r->unknown_kernel_dso : NO_ID, 0};
}

/* A number for each pair of DSO and symbol. */
static uint32_t symbol_number(struct frame_resolver *r, const struct dso_offset *place)
{
	uint32_t number = pair_map_get(&r->symbol_numbers, place->dso, place->symbol);
	if (number == NO_ID) {
		number = r->symbol_count++;
		pair_map_put(&r->symbol_numbers, place->dso, place->symbol, number);
	}
	return number;
}

static uint32_t location_at(struct frame_resolver *r, const struct dso_offset *place, uint64_t address)
{
	/* A JIT compiler reuses addresses, so named code is looked up by its symbol too. */
	struct pair_map *known = place->symbol ? &r->location_by_symbol : &r->location_by_offset;
	uint32_t group = place->symbol ? symbol_number(r, place) : place->dso;
	uint32_t location = pair_map_get(known, group, place->offset);
	if (location == NO_ID) {
		location = dsos_add_location(r->dsos, *place, address);
		pair_map_put(known, group, place->offset, location);
	}
	return location;
}

uint64_t frame_resolver_versions(const struct frame_resolver *r, const struct address_space *user_space)
{
	uint64_t kernel = MAX(address_space_version(r->kernel_proper), address_space_version(r->kernel_modules));
	return kernel << 32 | address_space_version(user_space);
}

static void locate_anew(struct frame_resolver *r, const struct address_space *user_space,
			const struct raw_frame *frames, size_t depth, uint32_t *locations)
{
	vec_reserve(&r->places, depth);
	struct dso_offset *places = r->places.items;
	const struct mapping *latest = NULL;
	/* In two passes, so that the cache misses overlap. */
	for (size_t i = 0; i < depth; i++) {
		place_frame(r, find_mapping(r, user_space, &frames[i], &latest), &frames[i], !i, &places[i]);
		pair_map_prefetch(&r->location_by_offset, places[i].dso, places[i].offset);
	}
	for (size_t i = 0; i < depth; i++)
		locations[i] = location_at(r, &places[i], frames[i].address);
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

void frame_resolver_resolve(struct frame_resolver *r, const struct address_space *user_space,
			    const struct raw_frame *frames, size_t depth, uint32_t *locations)
{
	uint64_t versions = frame_resolver_versions(r, user_space);
	/* The outermost frame is the same in all of Go's stacks. */
	struct recent_stack *recent =
		&r->recent[hash_pair(versions, depth > 1 ? frames[depth - 2].address : 0) % RECENT_STACK_COUNT];
	size_t shared = recent->versions == versions ? locate_shared(recent, frames, depth, locations) : 0;
	locate_anew(r, user_space, frames, depth - shared, locations);
	vec_reserve(&recent->callers, depth);
	struct located_frame *next = recent->callers.items + shared;
	for (size_t i = depth - 1 - shared; i; i--)
		*next++ = (struct located_frame){frames[i].address, frames[i].space, locations[i]};
	recent->callers.count = depth - 1;
	recent->versions = versions;
}
