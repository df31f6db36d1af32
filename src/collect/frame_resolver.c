#include "collect/frame_resolver.h"

enum { CACHE_BITS = 13, OFFSET_BITS = 40 };

struct cached_location {
	uint64_t key;
	uint32_t location;
};

struct uncached_frame {
	struct placed_frame frame;
	size_t position; /* in the lookups' locations */
};

void frame_resolver_init(struct frame_resolver *r, struct dsos *dsos)
{
	struct mapping_event unknown = {.kind = MODULE_MEMORY, .in_kernel = true, .path = UNKNOWN_MODULE_NAME};
	*r = (struct frame_resolver){.unknown_kernel.backing = dsos_add(dsos, &unknown), .unknown_user.backing = NO_ID};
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

static const struct mapping *mapping_for(const struct frame_resolver *r, const struct visible_spaces *spaces,
					 const struct raw_frame *frame, bool is_leaf)
{
	const struct mapping *mapping = find_mapping(spaces, frame);
	/* A caller in a data mapping is junk from a walk without frame pointers. */
	if (mapping && mapping->backing != NO_ID && (mapping->executable || is_leaf))
		return mapping;
	bool in_kernel = frame->space == SPACE_KERNEL || frame->space == SPACE_GUEST_KERNEL;
	return in_kernel ? &r->unknown_kernel : &r->unknown_user;
}

/* One word for the DSO and the offset, or 0 for the few places that do not fit or have a symbol. */
static uint64_t cache_key(const struct dso_offset *place)
{
	bool fits = place->dso < (1U << (64 - OFFSET_BITS)) - 1 && !(place->offset >> OFFSET_BITS) && !place->symbol;
	return fits ? ((uint64_t)place->dso + 1) << OFFSET_BITS | place->offset : 0;
}

static struct cached_location *cache_slot(struct cached_location *cache, uint64_t key)
{
	return &cache[key * 0x9e3779b97f4a7c15U >> (64 - CACHE_BITS)];
}

static struct dso_offset place_in(const struct mapping *mapping, uint64_t address)
{
	return (struct dso_offset){address - mapping->start + mapping->offset, mapping->backing, mapping->symbol};
}

static void add_uncached(struct frame_lookups *l, const struct frame_resolver *r, const struct mapping *mapping,
			 uint64_t address, size_t position)
{
	struct dso_offset place = place_in(mapping, address);
	pair_map_prefetch(&r->location_by_offset, place.dso, place.offset);
	l->uncached.items[l->uncached.count++] = (struct uncached_frame){{place, address}, position};
}

/* Takes the first frame, and those after it that lie in the same user code, as most do. Returns their count. */
static size_t start_run(struct frame_lookups *l, const struct frame_resolver *r, const struct mapping *mapping,
			const struct raw_frame *frames, size_t depth)
{
	enum { LONGEST_RUN = 64 };
	struct dso_offset first = place_in(mapping, frames->address), last = place_in(mapping, mapping->end);
	uint64_t key = cache_key(&first), to_key = key - frames->address, start = mapping->start;
	bool is_shared = frames->space == SPACE_USER && mapping->executable && cache_key(&last) >= key &&
			 last.offset >= mapping->offset;
	uint64_t size = is_shared ? mapping->end - start : 0;
	if (!key) {
		add_uncached(l, r, mapping, frames->address, l->locations.count++);
		return 1;
	}
	struct cached_location *cache = l->cache;
	uint32_t *locations = l->locations.items + l->locations.count, missed[LONGEST_RUN];
	size_t count = 0, miss_count = 0, most = MIN(depth, LONGEST_RUN);
	do {
		key = frames[count].address + to_key;
		const struct cached_location *slot = cache_slot(cache, key);
		locations[count] = slot->location;
		/* Without a branch, as misses cannot be predicted. */
		missed[miss_count] = (uint32_t)count;
		miss_count += slot->key != key;
	} while (++count < most && frames[count].space == SPACE_USER && frames[count].address - start < size);
	for (size_t i = 0; i < miss_count; i++)
		add_uncached(l, r, mapping, frames[missed[i]].address, l->locations.count + missed[i]);
	l->locations.count += count;
	return count;
}

void frame_lookups_start(struct frame_lookups *l, const struct frame_resolver *r, const struct visible_spaces *spaces,
			 const struct raw_frame *frames, size_t depth)
{
	if (!l->cache)
		l->cache = xcalloc(1 << CACHE_BITS, sizeof *l->cache);
	vec_reserve(&l->locations, l->locations.count + depth);
	vec_reserve(&l->uncached, l->uncached.count + depth);
	for (size_t i = 0; i < depth;)
		i += start_run(l, r, mapping_for(r, spaces, &frames[i], !i), &frames[i], depth - i);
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
		else
			*cache_slot(l->cache, cache_key(place)) = (struct cached_location){cache_key(place), location};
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
