#include "objects/code/listing.h"

#include "objects/code/callees.h"

enum { MAX_FUNCTION_SIZE = 16 << 20 };

bool listing_init(struct listing *listing, const struct object *object, const struct function_map *map,
		  uint32_t function)
{
	*listing = (struct listing){.object = object, .map = map, .entry = map->parts.items[function].address};
	uint64_t total = 0;
	for (uint32_t i = function; i != NO_ID; i = map->parts.items[i].next_part) {
		const struct function_part *part = &map->parts.items[i];
		struct cursor bytes = cursor_range(object_bytes_at(object, part->address), 0, part->size);
		total += bytes.size;
		if (bytes.failed || total > MAX_FUNCTION_SIZE)
			return false;
		vec_push(&listing->parts, (struct listed_part){part->address, bytes, xcalloc(bytes.size + 1, 1), i});
	}
	vec_sort_by_key(&listing->parts);
	return true;
}

void listing_deinit(struct listing *listing)
{
	vec_each (part, &listing->parts)
		free(part->marks);
	vec_free(&listing->parts);
	vec_free(&listing->code);
	vec_free(&listing->tables);
	vec_free(&listing->cases);
}

uint8_t *listing_mark(const struct listing *listing, uint64_t address)
{
	size_t before = vec_count_up_to(&listing->parts, address);
	const struct listed_part *part = before ? &listing->parts.items[before - 1] : NULL;
	return part && address - part->address < part->bytes.size ? &part->marks[address - part->address] : NULL;
}

uint32_t listing_find(const struct listing *listing, uint64_t address)
{
	size_t before = vec_count_up_to(&listing->code, address);
	return before && listing->code.items[before - 1].decoded.address == address ? (uint32_t)before - 1 : NO_ID;
}

static void mark_operand(struct listing *listing, const struct decoded *d)
{
	const struct effect *e = &d->effect;
	bool is_literal = e->kind == EFFECT_LOAD && e->base == NO_REGISTER && e->index == NO_REGISTER;
	uint8_t *mark = decoded_is_direct_jump(d) || is_literal ? listing_mark(listing, e->number) : NULL;
	if (mark && is_literal)
		*mark |= e->number > d->address ? MARK_DATA : 0;
	else if (mark)
		*mark |= *mark & MARK_LABEL ? MARK_SECOND_LABEL : MARK_LABEL;
}

/* glibc jumps past a lock prefix. Any other mark within an instruction shows that it is none. */
static bool covers_a_mark(const uint8_t *marks, const struct decoded *d)
{
	for (unsigned i = d->operation == OPERATION_ATOMIC ? 2 : 1; i < d->size; i++)
		if (marks[i])
			return true;
	return false;
}

static void list_part(struct listing *listing, uint32_t number)
{
	const struct listed_part *part = &listing->parts.items[number];
	for (size_t at = 0; at < part->bytes.size;) {
		struct listed listed = {.part = number, .target = NO_ID, .table = NO_ID};
		bool is_data = part->marks[at] == MARK_DATA;
		if (!is_data &&
		    decode_for(listing->object, cursor_at(part->bytes, at), part->address + at, &listed.decoded) &&
		    !covers_a_mark(part->marks + at, &listed.decoded)) {
			mark_operand(listing, &listed.decoded);
			vec_push(&listing->code, listed);
			at += listed.decoded.size;
			continue;
		}
		do
			at++;
		while (at < part->bytes.size && !(part->marks[at] & (MARK_LABEL | MARK_CASE)));
	}
}

static bool next_is_adjacent(const struct listing *listing, size_t i)
{
	const struct decoded *d = &listing->code.items[i].decoded;
	return i + 1 < listing->code.count && listing->code.items[i + 1].decoded.address == d->address + d->size;
}

/* The pointer that an indirect jump or call goes through, if the few instructions before it fix its place; or 0. */
static uint64_t pointer_place(const struct listing *listing, size_t i)
{
	enum { MAX_DISTANCE = 8 };
	uint8_t wanted = TARGET_REGISTER;
	uint64_t offset = 0;
	bool is_loaded = false;
	for (size_t back = 0; back <= MIN(i, (size_t)MAX_DISTANCE); back++) {
		const struct listed *listed = &listing->code.items[i - back];
		const struct effect *e = &listed->decoded.effect;
		if (back && (!listed->goes_on || decoded_is_call(&listed->decoded)))
			return 0;
		if (e->to == wanted && e->kind != EFFECT_STORE && e->kind != EFFECT_NONE) {
			bool loads = !is_loaded && e->kind == EFFECT_LOAD && e->index == NO_REGISTER;
			if ((loads && e->base == NO_REGISTER) || (is_loaded && e->kind == EFFECT_NUMBER))
				return e->number + offset;
			if (!loads && e->kind != EFFECT_COPY)
				return 0;
			is_loaded |= loads;
			offset += loads ? e->number : 0;
			wanted = e->base;
		}
		if (listing_marks_of(listing, listed))
			return 0;
	}
	return 0;
}

/* A function that starts by saving registers cannot loop to its start, so a jump there calls it anew. */
static bool is_self_call(const struct listing *listing, uint32_t target)
{
	const struct decoded *d = &listing->code.items[target].decoded;
	return d->address == listing->entry && (d->stack_growth > 0 || d->operation == OPERATION_NOP);
}

static uint32_t jump_target(const struct listing *listing, uint64_t address)
{
	uint32_t target = listing_find(listing, address);
	if (target != NO_ID)
		return target;
	target = listing_find(listing, address - 1);
	if (target == NO_ID || listing->code.items[target].decoded.operation != OPERATION_ATOMIC)
		return NO_ID;
	*listing_mark(listing, address - 1) |= MARK_LABEL;
	return target;
}

static void set_callee(struct listed *listed, struct callee callee)
{
	listed->target = callee.part;
	listed->is_fixed_call = callee.is_fixed;
	listed->never_returns = callee.never_returns;
	listed->is_tail_call = callee.is_fixed && !decoded_is_call(&listed->decoded);
}

static void resolve(struct listing *listing, size_t i)
{
	struct listed *listed = &listing->code.items[i];
	const struct decoded *d = &listed->decoded;
	if (decoded_is_direct_jump(d) && listing_mark(listing, d->effect.number)) {
		listed->target = jump_target(listing, d->effect.number);
		if (listed->target == NO_ID || !is_self_call(listing, listed->target))
			return;
	}
	if (decoded_is_direct_jump(d) || d->operation == OPERATION_CALL)
		set_callee(listed, callee_at(listing->object, listing->map, d->effect.number));
	else if (d->effect.to == TARGET_REGISTER)
		set_callee(listed, callee_through(listing->object, listing->map, pointer_place(listing, i)));
}

/* Compilers put nothing, or only a trap, after a call that they know not to return. */
static bool nothing_follows(const struct listing *listing, size_t i)
{
	for (uint32_t part = listing->code.items[i].part; next_is_adjacent(listing, i); i++) {
		const struct listed *next = &listing->code.items[i + 1];
		if (next->part != part)
			return true;
		if (next->decoded.operation == OPERATION_TRAP)
			return next->decoded.may_be_padding || !listing_marks_of(listing, next);
		if (!next->decoded.may_be_padding)
			return false;
	}
	return true;
}

void listing_fill(struct listing *listing)
{
	listing->code.count = listing->tables.count = listing->cases.count = 0;
	listing->has_new_data = false;
	vec_each (part, &listing->parts) /* labels of an earlier listing may have come from data */
		for (size_t i = 0; i < part->bytes.size; i++)
			part->marks[i] &= MARK_CASE | MARK_DATA;
	*listing_mark(listing, listing->entry) = MARK_LABEL;
	for (uint32_t i = 0; i < listing->parts.count; i++)
		list_part(listing, i);
	bool is_run_into = false;
	for (size_t i = 0; i < listing->code.count; i++) {
		struct listed *listed = &listing->code.items[i];
		resolve(listing, i);
		bool is_call = decoded_is_call(&listed->decoded);
		listed->never_returns = is_call && (listed->never_returns || nothing_follows(listing, i));
		listed->goes_on =
			!decoded_stops(&listed->decoded) && !listed->never_returns && next_is_adjacent(listing, i);
		listed->is_dead = !is_run_into && listed->decoded.may_be_padding && !listing_marks_of(listing, listed);
		is_run_into = listed->goes_on && !listed->is_dead;
	}
}
