#include "readers/perf/callchain.h"

#include "readers/perf/chain.h"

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
	bool deferred = chain_append(&fields->chain, leaf.space, frames, cookie);
	if (attr->sample_type & SAMPLE_IP)
		chain_put_leaf_first(frames, leaf, attr->precise);
	if (!(attr->branch_sample_type & BRANCH_CALL_STACK) || !fields->branches.size)
		return deferred;
	use_branch_call_stack(fields->branches, frames);
	return false;
}

void callchain_append_deferred(struct cursor chain, raw_frame_vec *frames)
{
	size_t start = frames->count;
	uint64_t cookie;
	chain_append(&chain, SPACE_USER, frames, &cookie);
	/* A sample taken in user mode has its leaf already, and the chain opens with the same. */
	if (start && frames->count > start && frames->items[start - 1].space == SPACE_USER) {
		frames->count--;
		memmove(frames->items + start, frames->items + start + 1,
			(frames->count - start) * sizeof *frames->items);
	}
}
