#include "collect/frame_placer.h"

void visible_spaces_note_versions(struct visible_spaces *spaces)
{
	spaces->user_version = address_space_version(spaces->user);
	/* Versions only rise, so the later of the two tells when either has changed. */
	spaces->kernel_version =
		MAX(address_space_version(spaces->kernel_proper), address_space_version(spaces->kernel_modules));
}

/* `is_whole` says whether no other mapping hides a part of it. */
static const struct mapping *find_mapping(const struct visible_spaces *spaces, const struct raw_frame *frame,
					  bool *is_whole)
{
	*is_whole = true;
	if (frame->space == SPACE_USER)
		return address_space_find(spaces->user, frame->address);
	if (frame->space != SPACE_KERNEL)
		return NULL;
	const struct mapping *module = address_space_find(spaces->kernel_modules, frame->address);
	const struct mapping *proper = module ? NULL : address_space_find(spaces->kernel_proper, frame->address);
	if (!proper)
		return module;
	module = address_space_next(spaces->kernel_modules, proper->start);
	*is_whole = !module || module->start >= proper->end;
	return proper;
}

__attribute__((noinline)) static struct code_range range_of(const struct visible_spaces *spaces,
							    const struct raw_frame *frame, bool is_leaf)
{
	bool is_whole, in_kernel = frame->space == SPACE_KERNEL || frame->space == SPACE_GUEST_KERNEL;
	const struct mapping *mapping = find_mapping(spaces, frame, &is_whole);
	/* A caller in a data mapping is junk from a walk without frame pointers. */
	if (!mapping || mapping->backing == NO_ID || !(mapping->executable || is_leaf))
		return (struct code_range){.dso = in_kernel ? spaces->unknown_kernel_dso : NO_ID};
	return (struct code_range){.start = mapping->start,
				   .size = is_whole && mapping->executable ? mapping->end - mapping->start : 0,
				   .to_offset = mapping->offset - mapping->start,
				   .dso = mapping->backing,
				   .symbol = mapping->symbol,
				   .space = frame->space};
}

inline const struct code_range *frame_placer_find(struct frame_placer *placer, const struct visible_spaces *spaces,
						  const struct raw_frame *frame, bool is_leaf)
{
	enum { NEIGHBOURHOOD_BITS = 20 };
	uint32_t version = frame->space == SPACE_USER ? spaces->user_version : spaces->kernel_version;
	struct code_range *recent =
		&placer->recent[hash_pair(version, frame->address >> NEIGHBOURHOOD_BITS) % ARRAY_SIZE(placer->recent)];
	if (recent->version == version && code_range_has(recent, frame))
		return recent;
	placer->uncached = range_of(spaces, frame, is_leaf);
	placer->uncached.version = version;
	if (placer->uncached.size)
		*recent = placer->uncached;
	return &placer->uncached;
}

struct fingerprint frame_placer_fingerprint(struct frame_placer *placer, const struct visible_spaces *spaces,
					    const struct raw_frame *frames, size_t depth, uint64_t seed)
{
	uint64_t low = hash_pair(seed, depth), high = hash_pair(depth, ~seed);
	for (const struct raw_frame *frame = frames, *end = frames + depth; frame < end;) {
		const struct code_range *range = frame_placer_find(placer, spaces, frame, frame == frames);
		uint64_t owner = (uint64_t)range->dso << 32 | range->symbol;
		do {
			uint64_t offset = frame->address + range->to_offset;
			low = (low ^ offset) * 0x9e3779b97f4a7c15U;
			low ^= low >> 32;
			high = (high + offset) * 0xd6e8feb86659fd93U;
			high = (high ^ high >> 29) + owner;
		} while (++frame < end && code_range_has(range, frame));
	}
	return (struct fingerprint){hash_pair(low, high), hash_pair(high, low)};
}
