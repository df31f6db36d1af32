#include "collect/frame_resolver.h"

enum { CACHE_BITS = 12 };

struct cached_location {
	uint64_t offset;
	uint32_t dso, location_plus_one;
};

struct uncached_frame {
	struct placed_frame frame;
	size_t position; /* in the lookups' locations */
};

void frame_resolver_init(struct frame_resolver *r, struct dsos *dsos)
{
	struct mapping_event unknown = {.kind = MODULE_MEMORY, .in_kernel = true, .path = UNKNOWN_MODULE_NAME};
	*r = (struct frame_resolver){.unknown_kernel_dso = dsos_add(dsos, &unknown)};
}

void frame_resolver_deinit(struct frame_resolver *r)
{
	pair_map_deinit(&r->location_by_offset);
	pair_map_deinit(&r->location_by_symbol);
	pair_map_deinit(&r->symbol_numbers);
	vec_free(&r->unpublished);
}

static const struct mapping *find_mapping(const struct visible_spaces *spaces, const struct raw_frame *frame)
{
	if (frame->space == SPACE_USER)
		return address_space_find(spaces->user, frame->address);
	if (frame->space != SPACE_KERNEL)
		return NULL;
	const struct mapping *module = address_space_find(spaces->kernel_modules, frame->address);
	return module ? module : address_space_find(spaces->kernel_proper, frame->address);
}

/* The mapping that the frame counts in, where all that is unknown is one whose offsets are addresses. */
static struct mapping mapping_for(const struct frame_resolver *r, const struct visible_spaces *spaces,
				  const struct raw_frame *frame, bool is_leaf)
{
	const struct mapping *mapping = find_mapping(spaces, frame);
	/* A caller in a data mapping is junk from a walk without frame pointers. */
	if (mapping && mapping->backing != NO_ID && (mapping->executable || is_leaf))
		return *mapping;
	bool in_kernel = frame->space == SPACE_KERNEL || frame->space == SPACE_GUEST_KERNEL;
	return (struct mapping){.backing = in_kernel ? r->unknown_kernel_dso : NO_ID};
}

static struct cached_location *cache_slot(struct cached_location *cache, uint32_t dso, uint64_t offset)
{
	return &cache[(offset + dso) * 0x9e3779b97f4a7c15U >> (64 - CACHE_BITS)];
}

void frame_lookups_start(struct frame_lookups *l, const struct frame_resolver *r, const struct visible_spaces *spaces,
			 const struct raw_frame *frames, size_t depth)
{
	if (!l->cache)
		l->cache = xcalloc(1 << CACHE_BITS, sizeof *l->cache);
	size_t position = l->locations.count;
	vec_reserve(&l->locations, position + depth);
	vec_reserve(&l->uncached, l->uncached.count + depth);
	l->locations.count += depth;
	struct cached_location *cache = l->cache;
	uint32_t *locations = l->locations.items;
	struct uncached_frame *next = l->uncached.items + l->uncached.count;
	for (const struct raw_frame *frame = frames, *end = frames + depth; frame < end;) {
		/* Most frames lie in the user code that the last one lay in. */
		const struct mapping m = mapping_for(r, spaces, frame, frame == frames);
		uint64_t shared_size = frame->space == SPACE_USER && m.executable ? m.end - m.start : 0;
		do {
			uint64_t offset = frame->address - m.start + m.offset;
			const struct cached_location *slot = cache_slot(cache, m.backing, offset);
			locations[position] = slot->location_plus_one - 1;
			/* Without a branch, as misses cannot be predicted. */
			*next = (struct uncached_frame){{{offset, m.backing, m.symbol}, frame->address}, position++};
			next += ((slot->offset ^ offset) | (slot->dso ^ m.backing) | m.symbol |
				 !slot->location_plus_one) != 0;
		} while (++frame < end && frame->space == SPACE_USER && frame->address - m.start < shared_size);
	}
	for (const struct uncached_frame *new = l->uncached.items + l->uncached.count; new < next; new ++)
		pair_map_prefetch(&r->location_by_offset, new->frame.place.dso, new->frame.place.offset);
	l->uncached.count = (size_t)(next - l->uncached.items);
}

/* A JIT compiler reuses addresses, so named code is looked up by its symbol too. */
static uint32_t find_location(const struct frame_resolver *r, const struct dso_offset *place)
{
	if (!place->symbol)
		return pair_map_get(&r->location_by_offset, place->dso, place->offset);
	return pair_map_get(&r->location_by_symbol, pair_map_get(&r->symbol_numbers, place->dso, place->symbol),
			    place->offset);
}

void frame_lookups_finish(struct frame_lookups *l, const struct frame_resolver *r, placed_frame_vec *missing)
{
	vec_each (uncached, &l->uncached) {
		const struct dso_offset *place = &uncached->frame.place;
		uint32_t location = l->locations.items[uncached->position] = find_location(r, place);
		if (location == NO_ID)
			vec_push(missing, uncached->frame);
		else if (!place->symbol)
			*cache_slot(l->cache, place->dso, place->offset) =
				(struct cached_location){place->offset, place->dso, location + 1};
	}
	l->uncached.count = 0;
}

void frame_lookups_deinit(struct frame_lookups *l)
{
	vec_free(&l->locations);
	free(l->cache);
	vec_free(&l->uncached);
}

static uint32_t add_location(struct frame_resolver *r, const struct placed_frame *frame)
{
	const struct dso_offset *place = &frame->place;
	uint32_t location = find_location(r, place);
	if (location != NO_ID)
		return location;
	if (!place->symbol) {
		pair_map_put(&r->location_by_offset, place->dso, place->offset, r->location_count);
	} else {
		if (pair_map_get(&r->symbol_numbers, place->dso, place->symbol) == NO_ID)
			pair_map_put(&r->symbol_numbers, place->dso, place->symbol, r->symbol_numbers.count);
		pair_map_put(&r->location_by_symbol, pair_map_get(&r->symbol_numbers, place->dso, place->symbol),
			     place->offset, r->location_count);
	}
	vec_push(&r->unpublished, *frame);
	return r->location_count++;
}

const struct placed_frame *frame_resolver_add_missing(struct frame_resolver *r, uint32_t *locations, size_t count,
						      const struct placed_frame *missing)
{
	for (size_t i = 0; i < count; i++)
		if (locations[i] == NO_ID)
			locations[i] = add_location(r, missing++);
	return missing;
}

void frame_resolver_publish(struct frame_resolver *r, struct dsos *dsos)
{
	vec_each (frame, &r->unpublished)
		dsos_add_location(dsos, frame->place, frame->address);
	r->unpublished.count = 0;
}
