/* Finds the DSO and the offset of the addresses in stacks. For one thread, and zeroed when empty. */
#pragma once

#include "collect/address_space.h"
#include "collect/dsos.h"

/* All that is mapped for one process at one moment. */
struct visible_spaces {
	struct address_space *user;
	/* Apart, because the recorded range of the kernel proper may cover its modules. */
	struct address_space *kernel_proper, *kernel_modules;
	uint32_t unknown_kernel_dso;
	uint32_t user_version, kernel_version; /* copies, as the caller keeps changing the spaces' counts of holders */
};

void visible_spaces_note_versions(struct visible_spaces *spaces);

/* Callers in that space, from `start` and for `size` bytes, lie in one DSO. The size may be 0. */
struct code_range {
	uint64_t start, size;
	uint64_t to_offset; /* to be added to an address */
	uint32_t dso, symbol;
	enum frame_space space;
	uint32_t version;
};

struct frame_placer {
	struct code_range recent[256], uncached;
};

/* Valid for that frame, and until the next call. An unmapped one keeps its address, and in user space has no DSO. */
const struct code_range *frame_placer_find(struct frame_placer *placer, const struct visible_spaces *spaces,
					   const struct raw_frame *frame, bool is_leaf);

/* Most frames lie in the range of the one before. */
static inline bool code_range_has(const struct code_range *range, const struct raw_frame *frame)
{
	return frame->space == range->space && frame->address - range->start < range->size;
}

/* A hash of a sample that is wide enough to stand for it. */
struct fingerprint {
	uint64_t low, high;
};

/* Equal for stacks with equal locations and `seed`, wherever their DSOs were loaded. */
struct fingerprint frame_placer_fingerprint(struct frame_placer *placer, const struct visible_spaces *spaces,
					    const struct raw_frame *frames, size_t depth, uint64_t seed);
