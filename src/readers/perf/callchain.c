#include "readers/perf/callchain.h"

static enum frame_space space_of_mode(uint16_t misc)
{
	switch (misc & MISC_MODE_MASK) {
	case MODE_KERNEL:
		return SPACE_KERNEL;
	case MODE_HYPERVISOR:
	case MODE_GUEST_KERNEL:
		return SPACE_GUEST_KERNEL;
	case MODE_GUEST_USER:
		return SPACE_GUEST_USER;
	default:
		return SPACE_USER;
	}
}

static enum frame_space space_of_marker(uint64_t marker)
{
	switch ((int64_t)marker) {
	case MARKER_KERNEL:
		return SPACE_KERNEL;
	case MARKER_USER:
		return SPACE_USER;
	case MARKER_GUEST_USER:
		return SPACE_GUEST_USER;
	default:
		return SPACE_GUEST_KERNEL;
	}
}

static bool append_chain(struct cursor chain, enum frame_space space, raw_frame_vec *frames, uint64_t *cookie)
{
	/* One more, for a leaf that the chain leaves out. */
	vec_reserve(frames, frames->count + chain.size / 8 + 1);
	struct raw_frame *next = frames->items + frames->count, *first = next;
	bool is_caller = false, deferred = false;
	while (cursor_left(&chain) >= 8 && !deferred) {
		uint64_t entry = cursor_u64(&chain);
		if (entry < (uint64_t)MARKER_FIRST) {
			*next++ = (struct raw_frame){entry - (is_caller && entry), space};
			is_caller = true;
		} else if (entry == (uint64_t)MARKER_USER_DEFERRED) {
			*cookie = cursor_u64(&chain);
			deferred = true;
		} else {
			space = space_of_marker(entry);
			is_caller = false;
		}
	}
	/* The outermost frame's return address is 0. */
	while (next > first && !next[-1].address)
		next--;
	frames->count = (size_t)(next - frames->items);
	return deferred;
}

/* The chain normally opens with the sampled instruction, but that of a precise event is taken a moment later. */
static void put_leaf_first(raw_frame_vec *frames, struct raw_frame leaf, bool precise)
{
	size_t replaced = 0;
	if (precise && leaf.space == SPACE_USER)
		while (replaced < frames->count && frames->items[replaced].space == SPACE_KERNEL)
			replaced++;
	if (replaced < frames->count) {
		struct raw_frame *first = &frames->items[replaced];
		if (first->address == leaf.address || (precise && first->space == leaf.space))
			replaced++;
		else if (first->space == leaf.space && first->address)
			first->address--;
	}
	if (replaced != 1)
		memmove(frames->items + 1, frames->items + replaced, (frames->count - replaced) * sizeof leaf);
	frames->count = frames->count - replaced + 1;
	frames->items[0] = leaf;
}

/* The processor's own call stack has the user-space call sites, innermost first. */
static void use_branch_call_stack(struct cursor branches, raw_frame_vec *frames)
{
	size_t kernel_depth = 0;
	while (kernel_depth < frames->count && frames->items[kernel_depth].space != SPACE_USER)
		kernel_depth++;
	frames->count = MIN(frames->count, kernel_depth + 1);
	while (cursor_left(&branches)) {
		uint64_t call_site = cursor_u64(&branches), callee = cursor_u64(&branches);
		cursor_skip(&branches, 8);
		if (frames->count == kernel_depth)
			vec_push(frames, (struct raw_frame){callee, SPACE_USER});
		if (call_site)
			vec_push(frames, (struct raw_frame){call_site, SPACE_USER});
	}
}

bool callchain_build(const struct stack_fields *fields, raw_frame_vec *frames, uint64_t *cookie)
{
	const struct attr *attr = fields->attr;
	struct raw_frame leaf = {fields->ip, space_of_mode(fields->misc)};
	frames->count = 0;
	bool deferred = append_chain(fields->chain, leaf.space, frames, cookie);
	if (attr->sample_type & SAMPLE_IP)
		put_leaf_first(frames, leaf, attr->precise);
	if (!(attr->branch_sample_type & BRANCH_CALL_STACK) || !fields->branches.size)
		return deferred;
	use_branch_call_stack(fields->branches, frames);
	return false;
}

/* The low bits of an encoded stack's flags are its leaf's space. */
enum { SPACE_MASK = 0xff, HAS_LEAF = 1 << 8, IS_PRECISE = 1 << 9, IS_BIG_ENDIAN = 1 << 10 };

static void decode_chain(const struct encoded_stack *stack, raw_frame_vec *frames)
{
	struct raw_frame leaf = {stack->leaf, (enum frame_space)(stack->flags & SPACE_MASK)};
	struct cursor chain = cursor_over(stack->bytes, stack->size);
	chain.big_endian = stack->flags & IS_BIG_ENDIAN;
	uint64_t cookie;
	frames->count = 0;
	append_chain(chain, leaf.space, frames, &cookie);
	if (stack->flags & HAS_LEAF)
		put_leaf_first(frames, leaf, stack->flags & IS_PRECISE);
}

bool callchain_encode(const struct stack_fields *fields, struct encoded_stack *stack)
{
	const struct attr *attr = fields->attr;
	/* The kernel ends a chain with that marker and its cookie. */
	struct cursor last_but_one = cursor_at(fields->chain, fields->chain.size - 16);
	if (cursor_u64(&last_but_one) == (uint64_t)MARKER_USER_DEFERRED || last_but_one.failed ||
	    attr->branch_sample_type & BRANCH_CALL_STACK)
		return false;
	uint32_t flags = (attr->sample_type & SAMPLE_IP ? HAS_LEAF : 0U) | (attr->precise ? IS_PRECISE : 0U) |
			 (fields->chain.big_endian ? IS_BIG_ENDIAN : 0U);
	*stack = (struct encoded_stack){decode_chain, fields->chain.data, (uint32_t)fields->chain.size,
					flags | space_of_mode(fields->misc), fields->ip};
	return true;
}

void callchain_append_deferred(struct cursor chain, raw_frame_vec *frames)
{
	size_t start = frames->count;
	uint64_t cookie;
	append_chain(chain, SPACE_USER, frames, &cookie);
	/* A sample taken in user mode has its leaf already, and the chain opens with the same. */
	if (start && frames->count > start && frames->items[start - 1].space == SPACE_USER) {
		frames->count--;
		memmove(frames->items + start, frames->items + start + 1,
			(frames->count - start) * sizeof *frames->items);
	}
}
