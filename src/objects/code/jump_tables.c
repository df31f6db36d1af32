/*
 * A table ends at its index's limit, at the next address that the function refers to, or at the first entry that leads
 * to no instruction of the function. In the last case, the entries before that one may be the start of another
 * function's table, which by chance lead to instructions of ours. So the table is cut back to what it surely needs: the
 * last entry that leads to code with no other way in, and the likely ones that follow it.
 */
#include "objects/code/jump_tables.h"

enum { MAX_ENTRIES = 1 << 20, MAX_HOLE = 256, BASE_BUDGET = 1 << 20, BUDGET_PER_INSTRUCTION = 4 };

void table_reader_init(struct table_reader *reader, struct listing *listing)
{
	*reader = (struct table_reader){.listing = listing,
					.last_table = xcalloc(listing->code.count, sizeof *reader->last_table),
					.budget = BASE_BUDGET + BUDGET_PER_INSTRUCTION * listing->code.count};
}

void table_reader_deinit(struct table_reader *reader)
{
	vec_free(&reader->references);
	vec_free(&reader->shapes);
	pair_map_deinit(&reader->known);
	free(reader->last_table);
}

void table_reader_note_data(struct table_reader *reader, uint64_t address)
{
	uint8_t *mark = listing_mark(reader->listing, address);
	if (mark && !(*mark & MARK_DATA) && address != reader->listing->entry) {
		*mark |= MARK_DATA;
		reader->listing->has_new_data = true;
	}
}

static uint64_t take_target(const struct listing *listing, const struct table_shape *shape, struct cursor *entries)
{
	uint64_t place = shape->address + entries->pos, entry;
	if (shape->width < 4)
		entry = shape->width == 1 ? cursor_u8(entries) : cursor_u16(entries);
	else
		entry = cursor_word(entries, shape->width);
	const struct code_pointer *relocated = shape->width == 8 ? function_map_pointer(listing->map, place) : NULL;
	if (relocated)
		entry = relocated->target;
	return shape->base + ((shape->is_signed ? sign_extend(entry, shape->width * 8U) : entry) << shape->shift);
}

/* A case that cannot happen is null, or has a label with no code, which lies at the edge of some function. */
static bool is_hole(const struct function_map *map, uint64_t target)
{
	return !target || function_map_find(map, target) != function_map_find(map, target - 1);
}

/* On arm64 the base may be the instruction that loads its own address. An entry of 0 is then padding. */
static bool is_own_base(const struct table_shape *shape, const struct decoded *d)
{
	return d->address == shape->base && d->effect.kind == EFFECT_ADDRESS && d->effect.number == d->address;
}

static bool is_run_into(const struct listing *listing, uint32_t i)
{
	return i && listing->code.items[i - 1].goes_on && !listing->code.items[i - 1].is_dead;
}

static bool is_likely_case(const struct listing *listing, const struct table_shape *shape, uint32_t i, uint64_t offset)
{
	const struct listed *listed = &listing->code.items[i];
	if (!is_run_into(listing, i) || listing_marks_of(listing, listed))
		return true;
	/* If a table of the same kind started at this entry, it would lead `offset` further, to another function. */
	if (shape->base == shape->address)
		return listing_mark(listing, listed->decoded.address + offset);
	return shape->width >= 4;
}

static size_t entry_limit(const struct table_reader *reader, const struct table_shape *shape)
{
	uint64_t limit = shape->limit ? MIN(shape->limit, (uint32_t)MAX_ENTRIES) : MAX_ENTRIES;
	size_t before = vec_count_up_to(&reader->references, shape->address);
	if (!shape->is_checked && before < reader->references.count)
		limit = MIN(limit, (reader->references.items[before] - shape->address) / shape->width);
	return (size_t)limit;
}

/* Data among the code may have put the listing out of step, so its table's cases need not be in it yet. */
static bool note_unlisted_case(struct table_reader *reader, const struct table_shape *shape, uint64_t target)
{
	uint8_t *mark = listing_mark(reader->listing, target);
	if (!mark || !reader->listing->has_new_data || !listing_mark(reader->listing, shape->address) ||
	    target < shape->address)
		return false;
	*mark |= MARK_CASE;
	return true;
}

/* Appends each new case to the listing's, and returns how many of all those are to be kept. */
static size_t read_cases(struct table_reader *reader, const struct table_shape *shape, uint32_t stamp)
{
	struct listing *listing = reader->listing;
	struct cursor entries = object_bytes_at(listing->object, shape->address);
	size_t sure = listing->cases.count, hole = 0;
	for (size_t left = entry_limit(reader, shape); left; left--) {
		uint64_t offset = entries.pos, target = take_target(listing, shape, &entries);
		if (entries.failed || !reader->budget || (hole > MAX_HOLE && !shape->is_checked))
			return sure;
		reader->budget--;
		uint32_t i = target == listing->entry && !shape->base ? NO_ID : listing_find(listing, target);
		if (i == NO_ID && !is_hole(listing->map, target) && !note_unlisted_case(reader, shape, target))
			return sure;
		if (i != NO_ID && is_own_base(shape, &listing->code.items[i].decoded))
			return sure;
		hole = i == NO_ID ? hole + 1 : 0;
		if (i == NO_ID || reader->last_table[i] == stamp)
			continue;
		reader->last_table[i] = stamp;
		const struct listed *listed = &listing->code.items[i];
		bool is_needed = !is_run_into(listing, i) && !listing_marks_of(listing, listed) && !listed->is_dead;
		if (is_needed || (sure == listing->cases.count && is_likely_case(listing, shape, i, offset)))
			sure = listing->cases.count + 1;
		vec_push(&listing->cases, i);
	}
	return listing->cases.count;
}

static bool shapes_equal(const struct table_shape *a, const struct table_shape *b)
{
	return a->base == b->base && a->width == b->width && a->shift == b->shift && a->is_signed == b->is_signed &&
	       a->is_checked == b->is_checked;
}

uint32_t table_reader_read(struct table_reader *reader, const struct table_shape *shape)
{
	struct listing *listing = reader->listing;
	uint32_t index = pair_map_get(&reader->known, shape->limit, shape->address);
	if (index != NO_ID && shapes_equal(&reader->shapes.items[index], shape))
		return index;
	index = (uint32_t)listing->tables.count;
	table_reader_note_data(reader, shape->address);
	size_t first = listing->cases.count, end = read_cases(reader, shape, index + 1);
	listing->cases.count = reader->budget ? end : first;
	for (size_t i = first; i < listing->cases.count; i++)
		*listing_mark(listing, listing->code.items[listing->cases.items[i]].decoded.address) |= MARK_CASE;
	vec_push(&listing->tables, (struct jump_table){(uint32_t)first, (uint32_t)(listing->cases.count - first)});
	vec_push(&reader->shapes, *shape);
	pair_map_put(&reader->known, shape->limit, shape->address, index);
	return index;
}
