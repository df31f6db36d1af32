#include "objects/code/register_values.h"

#include <elf.h>

enum { MAX_LIMIT = 1 << 20, LOWEST_ADDRESS = 1 << 16 };

void register_values_init(struct register_values *values, const struct listing *listing)
{
	size_t count = listing->code.count + REGISTER_COUNT;
	*values = (struct register_values){.listing = listing, .values = xcalloc(count, sizeof *values->values)};
	for (size_t i = listing->code.count; i < count; i++)
		values->values[i].origin = (uint32_t)i;
}

void register_values_deinit(struct register_values *values)
{
	free(values->values);
	pair_map_deinit(&values->spills);
}

struct path register_values_start(const struct register_values *values)
{
	struct path path = {0};
	for (uint32_t i = 0; i < REGISTER_COUNT; i++)
		path.registers[i] = (uint32_t)values->listing->code.count + i;
	return path;
}

static bool is_arm64(const struct register_values *values)
{
	return values->listing->object->machine == EM_AARCH64;
}

static const struct value *value_in(const struct register_values *values, const struct path *path, uint8_t reg)
{
	return &values->values[path->registers[reg]];
}

static const struct effect *effect_of(const struct register_values *values, uint32_t i)
{
	return &values->listing->code.items[i].decoded.effect;
}

static void set_constant(struct value *value, uint64_t number)
{
	value->kind = VALUE_CONSTANT;
	value->table = (struct table_shape){.address = number};
}

static void set_element(struct value *value, const struct path *path, uint64_t table, const struct value *index)
{
	bool is_checked = path->check && path->checked == index->origin;
	uint32_t limit = index->join == path->join ? index->limit : 0;
	value->kind = VALUE_ELEMENT;
	value->table = (struct table_shape){table, .limit = is_checked ? path->limit : limit, .is_checked = is_checked};
}

static void narrow(struct value *value, unsigned width, bool is_signed)
{
	if (value->kind == VALUE_ENTRY && width == value->table.width && !value->table.base)
		value->table.is_signed = is_signed;
	else if (width < 4)
		value->kind = VALUE_UNKNOWN;
	if (width < 4 && !is_signed && (!value->limit || value->limit > 1U << width * 8))
		value->limit = 1U << width * 8;
}

static void add(struct value *sum, const struct path *path, const struct value *a, const struct value *b,
		const struct effect *e)
{
	if (a->kind != VALUE_CONSTANT && !e->shift) {
		const struct value *first = a;
		a = b;
		b = first;
	}
	if (a->kind != VALUE_CONSTANT)
		return;
	/* An entry that was scaled by the size of a pointer is the index of a second table. */
	if (b->kind == VALUE_ENTRY && !b->table.base && e->shift <= 2) {
		sum->kind = VALUE_ENTRY;
		sum->table = b->table;
		if (e->kind == EFFECT_ADD && e->width == b->table.width)
			sum->table.is_signed = e->is_signed;
		sum->table.base = a->table.address;
		sum->table.shift = e->shift;
		sum->join = b->join;
	} else {
		set_element(sum, path, a->table.address, b);
	}
}

/* Nothing is known of a place that is not on the stack. */
static bool find_stack_place(const struct register_values *values, const struct path *path, const struct effect *e,
			     uint64_t *place)
{
	uint8_t sp = is_arm64(values) ? 31 : 4, frame_pointer = is_arm64(values) ? 29 : 5;
	*place = e->number - (e->base == sp ? (uint64_t)path->stack_depth : 0);
	return e->index == NO_REGISTER && e->width == 8 && (e->base == sp || e->base == frame_pointer);
}

static bool loads_checked_memory(const struct register_values *values, const struct path *path, const struct effect *e)
{
	const struct effect *check = path->check ? effect_of(values, path->check - 1) : NULL;
	return check && check->kind == EFFECT_COMPARE_MEMORY && check->base == e->base && check->index == e->index &&
	       check->number == e->number;
}

static void find_element(const struct register_values *values, const struct path *path, const struct effect *e,
			 struct value *value)
{
	const struct value *base = value_in(values, path, e->base), *index = value_in(values, path, e->index);
	if (e->index == NO_REGISTER && base->kind == VALUE_ELEMENT) {
		value->kind = VALUE_ELEMENT;
		value->table = base->table;
		value->table.address += e->number;
		value->join = base->join;
	} else if (e->index == NO_REGISTER) {
		/* Unoptimized code that is not position-independent scales the index first. */
		if (e->base != NO_REGISTER && base->kind == VALUE_UNKNOWN && e->number >= LOWEST_ADDRESS)
			set_element(value, path, e->number, base);
	} else if (e->base == NO_REGISTER || base->kind == VALUE_CONSTANT) {
		set_element(value, path, e->number + (e->base == NO_REGISTER ? 0 : base->table.address), index);
	} else if (index->kind == VALUE_CONSTANT && !e->shift) {
		set_element(value, path, e->number + index->table.address, base);
	}
}

static void load(const struct register_values *values, const struct path *path, const struct effect *e,
		 struct value *value)
{
	uint64_t place;
	uint32_t spill =
		find_stack_place(values, path, e, &place) ? pair_map_get(&values->spills, e->base, place) : NO_ID;
	if (spill != NO_ID) {
		*value = values->values[spill];
		return;
	}
	if (loads_checked_memory(values, path, e))
		value->origin = path->checked;
	find_element(values, path, e, value);
	if (value->kind == VALUE_ELEMENT) {
		value->kind = VALUE_ENTRY;
		value->table.width = e->width;
	}
	narrow(value, e->width, e->is_signed);
}

static void add_loaded(const struct register_values *values, const struct path *path, const struct effect *e,
		       struct value *sum)
{
	struct value loaded = *sum;
	load(values, path, e, &loaded);
	add(sum, path, value_in(values, path, e->to), &loaded, &(struct effect){0});
}

static void offset(const struct path *path, const struct value *source, const struct effect *e, struct value *value)
{
	if (source->kind == VALUE_CONSTANT)
		set_constant(value, source->table.address + e->number);
	else if (e->number >= LOWEST_ADDRESS && e->number <= INT32_MAX)
		set_element(value, path, e->number, source);
}

static void compute(const struct register_values *values, const struct path *path, const struct effect *e,
		    struct value *value)
{
	const struct value *source = value_in(values, path, e->base);
	if (e->kind == EFFECT_ADDRESS ||
	    (e->kind == EFFECT_NUMBER && (is_arm64(values) || e->number >= LOWEST_ADDRESS))) {
		set_constant(value, e->number);
	} else if (e->kind == EFFECT_COPY) {
		*value = *source;
		if (value->kind != VALUE_ENTRY && value->join != path->join) {
			value->limit = value->table.limit = 0;
			value->join = path->join;
		}
		narrow(value, e->width, e->is_signed);
	} else if (e->kind == EFFECT_MASK) {
		value->limit = e->number < MAX_LIMIT ? (uint32_t)e->number + 1 : 0;
	} else if (e->kind == EFFECT_OFFSET) {
		offset(path, source, e, value);
	} else if (e->kind == EFFECT_ADD) {
		add(value, path, source, value_in(values, path, e->index), e);
	} else if (e->kind == EFFECT_LOAD) {
		load(values, path, e, value);
	} else if (e->kind == EFFECT_ADD_LOADED) {
		add_loaded(values, path, e, value);
	}
}

const struct value *register_values_step(struct register_values *values, struct path *path, uint32_t i)
{
	const struct decoded *d = &values->listing->code.items[i].decoded;
	const struct effect *e = &d->effect;
	struct value value = {.origin = i, .join = path->join};
	uint64_t place;
	compute(values, path, e, &value);
	values->values[i] = value;
	path->stack_depth = e->kind == EFFECT_RESET_STACK ? 0 : path->stack_depth + d->stack_growth;
	if (d->operation == OPERATION_COMPARE) {
		path->comparison = e->kind == EFFECT_COMPARE || e->kind == EFFECT_COMPARE_MEMORY ? i + 1 : 0;
		path->compared = e->kind == EFFECT_COMPARE ? value_in(values, path, e->base)->origin : i;
	} else if (decoded_is_call(d)) {
		values->values[i] = (struct value){.origin = i};
		path->registers[0] = i;
		path->comparison = 0;
	} else if (e->kind == EFFECT_STORE) {
		if (value_in(values, path, e->to)->kind == VALUE_CONSTANT && find_stack_place(values, path, e, &place))
			pair_map_put(&values->spills, e->base, place, path->registers[e->to]);
	} else if (e->kind != EFFECT_NONE && e->to != NO_REGISTER) {
		path->registers[e->to] = i;
	}
	return &values->values[i];
}

void register_values_branch(const struct register_values *values, struct path *path, enum branch_condition condition,
			    bool is_taken)
{
	bool is_at_most = condition == (is_taken ? IF_BELOW_OR_EQUAL : IF_ABOVE);
	bool is_below = condition == (is_taken ? IF_BELOW : IF_ABOVE_OR_EQUAL);
	if (!path->comparison || (!is_at_most && !is_below))
		return;
	uint32_t limit = effect_of(values, path->comparison - 1)->limit;
	if (limit < MAX_LIMIT) {
		path->check = path->comparison;
		path->checked = path->compared;
		path->limit = limit + is_at_most;
	}
}
