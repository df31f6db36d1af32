#include "collect/sample_batch.h"

/* Samples go through each step a few at a time, so that their cache misses overlap. */
struct sample_group {
	struct group_member {
		const struct waiting_stack *waiting;
		const struct raw_frame *frames;
		size_t depth;
		struct fingerprint fingerprint;
	} members[SAMPLE_BATCH_SIZE];
	size_t count;
};

static struct fingerprint fingerprint_of(const struct group_member *member, const struct visible_spaces *spaces)
{
	const struct waiting_stack *w = member->waiting;
	uint64_t kernel =
		MAX(address_space_version(spaces->kernel_proper), address_space_version(spaces->kernel_modules));
	uint64_t versions = kernel << 32 | address_space_version(spaces->user);
	uint64_t kind = (uint64_t)w->labels << 32 | w->event << 1 | w->is_walked;
	uint64_t low = hash_pair(versions, kind), high = hash_pair(kind + member->depth, ~versions);
	for (const struct raw_frame *frame = member->frames, *end = frame + member->depth; frame < end; frame++) {
		low = (low ^ frame->address) * 0x9e3779b97f4a7c15U;
		low ^= low >> 32;
		high = (high + frame->address) * 0xd6e8feb86659fd93U;
		high = (high ^ high >> 29) + frame->space;
	}
	return (struct fingerprint){low, high | 1}; /* never that of an empty slot */
}

static void decode(struct group_member *member, raw_frame_vec *frames)
{
	static const struct raw_frame nowhere = {0, SPACE_GUEST_USER};
	const struct encoded_stack *stack = &member->waiting->stack;
	if (stack->decode)
		stack->decode(stack, frames);
	member->frames = stack->decode ? frames->items : stack->bytes;
	member->depth = stack->decode ? frames->count : stack->size / sizeof nowhere;
	if (!member->depth) {
		member->frames = &nowhere;
		member->depth = 1;
	}
}

static void add_sum(struct sample_batch *batch, struct batch_worker *worker, uint32_t sample,
		    const struct waiting_stack *waiting)
{
	uint32_t *last = &worker->last_sums[sample % ARRAY_SIZE(worker->last_sums)];
	struct sample_sum *sum = *last < batch->sums.count ? &batch->sums.items[*last] : NULL;
	int64_t period;
	if (sum && sum->sample == sample && !__builtin_add_overflow(sum->period, waiting->period, &period)) {
		sum->count += waiting->count;
		sum->period = period;
		return;
	}
	*last = (uint32_t)batch->sums.count;
	vec_push(&batch->sums, (struct sample_sum){waiting->count, waiting->period, sample});
}

/* Adds up the members whose raw stacks are recent, and leaves the others in the group. */
static void take_recent(struct sample_batch *batch, const struct batch_context *context, struct batch_worker *worker,
			struct sample_group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		struct group_member *member = &group->members[i];
		member->fingerprint = fingerprint_of(member, &context->spaces[member->waiting->spaces]);
		__builtin_prefetch(&context->recent[member->fingerprint.low % RECENT_STACK_COUNT]);
	}
	size_t kept = 0;
	for (size_t i = 0; i < group->count; i++) {
		const struct group_member *member = &group->members[i];
		const struct recent_stack *recent = &context->recent[member->fingerprint.low % RECENT_STACK_COUNT];
		if (recent->fingerprint.low == member->fingerprint.low &&
		    recent->fingerprint.high == member->fingerprint.high)
			add_sum(batch, worker, recent->sample, member->waiting);
		else
			group->members[kept++] = *member;
	}
	batch->recent_hits += group->count - kept;
	group->count = kept;
}

static void locate(struct sample_batch *batch, const struct batch_context *context, struct frame_lookups *lookups,
		   const struct sample_group *group, struct sample *samples)
{
	lookups->locations.count = 0;
	for (const struct group_member *m = group->members; m < group->members + group->count; m++)
		frame_lookups_start(lookups, context->resolver, &context->spaces[m->waiting->spaces], m->frames,
				    m->depth);
	frame_lookups_finish(lookups, context->resolver, &batch->missing);
	uint32_t *frames = lookups->locations.items;
	for (size_t i = 0; i < group->count; frames += samples[i++].depth) {
		const struct waiting_stack *w = group->members[i].waiting;
		samples[i] = (struct sample){frames,   (uint32_t)group->members[i].depth, w->labels,
					     w->event, .is_walked = w->is_walked,         .count = w->count};
	}
}

static void add_fresh(struct sample_batch *batch, const struct sample *sample, uint64_t hash, int64_t period)
{
	uint32_t all_bits = 0;
	for (uint32_t i = 0; i < sample->depth; i++)
		all_bits |= sample->frames[i];
	bool has_missing = all_bits == NO_ID; /* a false alarm only costs a second hash */
	vec_push(&batch->fresh, *sample);
	vec_push(&batch->values, (int64_t)sample->count);
	vec_push(&batch->values, period);
	vec_push(&batch->hashes, has_missing ? 0 : hash);
	vec_append(&batch->frames, sample->frames, sample->depth);
}

static void take_group(struct sample_batch *batch, const struct batch_context *context, struct batch_worker *worker,
		       struct sample_group *group)
{
	if (context->recent)
		take_recent(batch, context, worker, group);
	struct sample samples[SAMPLE_BATCH_SIZE];
	uint64_t hashes[SAMPLE_BATCH_SIZE];
	uint32_t ids[SAMPLE_BATCH_SIZE];
	locate(batch, context, &worker->lookups, group, samples);
	profile_find_samples(context->profile, samples, group->count, hashes, ids);
	for (size_t i = 0; i < group->count; i++) {
		const struct group_member *member = &group->members[i];
		if (ids[i] == NO_ID) {
			add_fresh(batch, &samples[i], hashes[i], member->waiting->period);
			continue;
		}
		add_sum(batch, worker, ids[i], member->waiting);
		if (context->recent)
			vec_push(&batch->repeated, (struct recent_stack){member->fingerprint, ids[i]});
	}
}

void sample_batch_fill(struct sample_batch *batch, const struct batch_context *context, struct batch_worker *worker,
		       const struct waiting_stack *stacks, size_t count)
{
	enum { STACKS_AHEAD = 8, CACHE_LINE = 64, BYTES_AHEAD = 8 * CACHE_LINE };
	/* A copy, since neighbouring batches share cache lines. */
	struct sample_batch own = *batch;
	own.sums.count = own.fresh.count = own.values.count = own.hashes.count = own.frames.count = 0;
	own.missing.count = own.repeated.count = own.recent_hits = 0;
	for (size_t next = 0; next < count;) {
		struct sample_group group;
		for (group.count = 0; group.count < SAMPLE_BATCH_SIZE && next < count; group.count++, next++) {
			const struct encoded_stack *ahead = &stacks[MIN(next + STACKS_AHEAD, count - 1)].stack;
			for (size_t at = 0; at < MIN(ahead->size + CACHE_LINE - 1, BYTES_AHEAD); at += CACHE_LINE)
				__builtin_prefetch((const char *)ahead->bytes + MIN(at, ahead->size));
			group.members[group.count].waiting = &stacks[next];
			decode(&group.members[group.count], &worker->frames[group.count]);
		}
		take_group(&own, context, worker, &group);
	}
	*batch = own;
}

static void apply_fresh(struct sample_batch *batch, struct profile *profile, struct frame_resolver *resolver)
{
	uint32_t *frames = batch->frames.items;
	const struct placed_frame *missing = batch->missing.items;
	vec_each (frame, &batch->missing)
		pair_map_prefetch(&resolver->location_by_offset, frame->place.dso, frame->place.offset);
	for (size_t i = 0; i < batch->fresh.count; i++) {
		struct sample *sample = &batch->fresh.items[i];
		sample->frames = frames;
		frames += sample->depth;
		if (batch->hashes.items[i])
			continue;
		missing = frame_resolver_add_missing(resolver, sample->frames, sample->depth, missing);
		batch->hashes.items[i] = sample_hash(sample);
	}
	profile_borrow_samples(profile, batch->fresh.items, batch->hashes.items, batch->values.items,
			       batch->fresh.count);
}

void sample_batch_apply(struct sample_batch *batch, struct profile *profile, struct frame_resolver *resolver,
			struct recent_stack *recent)
{
	enum { SUMS_AHEAD = 16 };
	for (size_t i = 0; i < batch->sums.count; i++) {
		uint32_t ahead = batch->sums.items[MIN(i + SUMS_AHEAD, batch->sums.count - 1)].sample;
		__builtin_prefetch(&profile->samples.items[ahead].count);
		__builtin_prefetch(profile_values(profile, ahead));
		const struct sample_sum *sum = &batch->sums.items[i];
		profile_add_to_sample(profile, sum->sample, sum->count,
				      (const int64_t[]){(int64_t)sum->count, sum->period});
	}
	vec_each (stack, &batch->repeated)
		recent[stack->fingerprint.low % RECENT_STACK_COUNT] = *stack;
	apply_fresh(batch, profile, resolver);
}

void sample_batch_deinit(struct sample_batch *batch)
{
	vec_free(&batch->sums);
	vec_free(&batch->fresh);
	vec_free(&batch->values);
	vec_free(&batch->hashes);
	vec_free(&batch->frames);
	vec_free(&batch->missing);
	vec_free(&batch->repeated);
}

void batch_worker_deinit(struct batch_worker *worker)
{
	frame_lookups_deinit(&worker->lookups);
	for (size_t i = 0; i < ARRAY_SIZE(worker->frames); i++)
		vec_free(&worker->frames[i]);
}
