#include "readers/perf/chain.h"

enum frame_space space_of_mode(uint16_t misc)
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

bool chain_append(const struct cursor *entries, enum frame_space space, raw_frame_vec *frames, uint64_t *cookie)
{
	struct cursor chain = cursor_range(*entries, entries->pos, cursor_left(entries));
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
void chain_put_leaf_first(raw_frame_vec *frames, struct raw_frame leaf, bool precise)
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
