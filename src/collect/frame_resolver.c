#include "collect/frame_resolver.h"

enum { CACHE_BITS = 14, OFFSET_BITS = 40 };

struct cached_location {
	uint64_t key;
	uint32_t location;
};

void frame_resolver_deinit(struct frame_resolver *r)
{
	pair_map_deinit(&r->location_by_offset);
	pair_map_deinit(&r->location_by_symbol);
	pair_map_deinit(&r->symbol_numbers);
	vec_free(&r->unpublished);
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

static struct dso_offset place_in(const struct code_range *range, uint64_t address)
{
	return (struct dso_offset){address + range->to_offset, range->dso, range->symbol};
}

static void add_uncached(struct frame_lookups *l, const struct frame_resolver *r, const struct code_range *range,
			 uint64_t address, size_t position)
{
	struct dso_offset place = place_in(range, address);
	pair_map_prefetch(&r->location_by_offset, place.dso, place.offset);
	l->uncached.items[l->uncached.count++] = (struct placed_frame){place, address, position};
}

/* Takes the first frame, and those after it that lie in its range. Returns their count. */
static size_t start_run(struct frame_lookups *l, const struct frame_resolver *r, const struct code_range *range,
			const struct raw_frame *frames, size_t depth, u32_vec *locations)
{
	enum { LONGEST_RUN = 64 };
	struct dso_offset first = place_in(range, frames->address), lowest = place_in(range, range->start);
	if (!cache_key(&first) || (lowest.offset | range->size | (lowest.offset + range->size)) >> OFFSET_BITS) {
		add_uncached(l, r, range, frames->address, locations->count++);
		return 1;
	}
	uint64_t to_key = cache_key(&first) - frames->address;
	struct cached_location *cache = l->cache;
	const struct code_range own = *range;
	uint32_t *found = locations->items + locations->count, missed[LONGEST_RUN];
	size_t count = 0, miss_count = 0, most = MIN(depth, LONGEST_RUN);
	do {
		uint64_t key = frames[count].address + to_key;
		const struct cached_location *slot = cache_slot(cache, key);
		found[count] = slot->location;
		/* Without a branch, as misses cannot be predicted. */
		missed[miss_count] = (uint32_t)count;
		miss_count += slot->key != key;
	} while (++count < most && code_range_has(&own, &frames[count]));
	for (size_t i = 0; i < miss_count; i++)
		add_uncached(l, r, range, frames[missed[i]].address, locations->count + missed[i]);
	locations->count += count;
	return count;
}

void frame_lookups_start(struct frame_lookups *l, const struct frame_resolver *r, const struct visible_spaces *spaces,
			 const struct raw_frame *frames, size_t depth, struct located_frames *located)
{
	if (!l->cache)
		l->cache = xcalloc_resident(1 << CACHE_BITS, sizeof *l->cache);
	vec_reserve(&located->locations, located->locations.count + depth);
	vec_reserve(&l->uncached, l->uncached.count + depth);
	for (size_t i = 0; i < depth;)
		i += start_run(l, r, frame_placer_find(&l->placer, spaces, &frames[i], !i), &frames[i], depth - i,
			       &located->locations);
}

/* A JIT compiler reuses addresses, so named code is looked up by its symbol too. */
static uint32_t find_location(const struct frame_resolver *r, const struct dso_offset *place)
{
	if (!place->symbol)
		return pair_map_get(&r->location_by_offset, place->dso, place->offset);
	return pair_map_get(&r->location_by_symbol, pair_map_get(&r->symbol_numbers, place->dso, place->symbol),
			    place->offset);
}

void frame_lookups_finish(struct frame_lookups *l, const struct frame_resolver *r, struct located_frames *located)
{
	vec_each (uncached, &l->uncached) {
		const struct dso_offset *place = &uncached->place;
		uint32_t location = located->locations.items[uncached->position] = find_location(r, place);
		if (location == NO_ID)
			vec_push(&located->missing, *uncached);
		else
			*cache_slot(l->cache, cache_key(place)) = (struct cached_location){cache_key(place), location};
	}
	l->uncached.count = 0;
}

void frame_lookups_deinit(struct frame_lookups *l)
{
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

void frame_resolver_add_missing(struct frame_resolver *r, struct located_frames *located)
{
	vec_each (frame, &located->missing)
		pair_map_prefetch(&r->location_by_offset, frame->place.dso, frame->place.offset);
	vec_each (frame, &located->missing)
		located->locations.items[frame->position] = add_location(r, frame);
	located->missing.count = 0;
}

void frame_resolver_publish(struct frame_resolver *r, struct dsos *dsos)
{
	vec_each (frame, &r->unpublished)
		dsos_add_location(dsos, frame->place, frame->address);
	r->unpublished.count = 0;
}

void located_frames_deinit(struct located_frames *located)
{
	vec_free(&located->locations);
	vec_free(&located->missing);
}
