#include "collect/sample_batch.h"

enum { ITEMS_AHEAD = 16 };

struct sample_sum {
	uint64_t count;
	int64_t period;
	uint32_t sample;
};

struct fresh_sample {
	struct fingerprint fingerprint;
	const struct waiting_stack *waiting;
	uint32_t depth;
	uint32_t number; /* in the profile; NO_ID if an earlier one of the wave is equal */
};

/* Samples go through each step in groups, so that their cache misses overlap. */
struct group_member {
	const struct waiting_stack *waiting;
	const struct raw_frame *frames;
	size_t depth;
	struct fingerprint fingerprint;
};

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

/* Another core wrote them, some megabytes ago. */
static inline void prefetch_stacks(const struct waiting_stack *next, const struct waiting_stack *end)
{
	enum { CACHE_LINE = 64, BYTES_AHEAD = 8 * CACHE_LINE };
	__builtin_prefetch(next + MIN(end - next, ITEMS_AHEAD));
	const struct encoded_stack *ahead = &next[MIN(end - next - 1, ITEMS_AHEAD / 2)].stack;
	for (size_t at = 0; at < MIN(ahead->size + CACHE_LINE - 1, BYTES_AHEAD); at += CACHE_LINE)
		__builtin_prefetch((const char *)ahead->bytes + MIN(at, ahead->size));
}

static void take_group(struct sample_batch *batch, struct batch_worker *worker, const struct known_stacks *known,
		       const struct visible_spaces *spaces, const struct group_member *members, size_t count)
{
	for (const struct group_member *m = members; m < members + count; m++) {
		uint32_t sample = fingerprint_table_find(&known->samples, m->fingerprint);
		if (sample != NO_ID) {
			add_sum(batch, worker, sample, m->waiting);
			continue;
		}
		vec_push(&batch->fresh, (struct fresh_sample){m->fingerprint, m->waiting, (uint32_t)m->depth, NO_ID});
		frame_lookups_start(&worker->lookups, &known->resolver, &spaces[m->waiting->spaces], m->frames,
				    m->depth, &batch->frames);
	}
	frame_lookups_finish(&worker->lookups, &known->resolver, &batch->frames);
}

void sample_batch_fill(struct sample_batch *batch, struct batch_worker *worker, const struct known_stacks *known,
		       const struct visible_spaces *spaces, const struct waiting_stack *stacks, size_t count)
{
	/* A copy, since neighbouring batches share cache lines. */
	struct sample_batch own = *batch;
	own.sums.count = own.fresh.count = own.frames.locations.count = 0;
	for (const struct waiting_stack *next = stacks, *end = stacks + count; next < end;) {
		struct group_member members[PREFETCH_BATCH];
		size_t size = 0;
		for (; size < PREFETCH_BATCH && next < end; size++, next++) {
			struct group_member *m = &members[size];
			prefetch_stacks(next, end);
			m->waiting = next;
			decode(m, &worker->frames[size]);
			uint64_t kind = (uint64_t)next->labels << 32 | next->event << 1 | next->is_walked;
			m->fingerprint = frame_placer_fingerprint(&worker->lookups.placer, &spaces[next->spaces],
								  m->frames, m->depth, kind);
			fingerprint_table_prefetch(&known->samples, m->fingerprint);
		}
		take_group(&own, worker, known, spaces, members, size);
	}
	*batch = own;
}

void sample_batch_number(struct sample_batch *batch, struct known_stacks *known, struct profile *profile)
{
	frame_resolver_add_missing(&known->resolver, &batch->frames);
	size_t frames = 0;
	for (size_t i = 0; i < batch->fresh.count; i++) {
		struct fresh_sample *fresh = &batch->fresh.items[i];
		fingerprint_table_prefetch(&known->samples,
					   fresh[MIN(ITEMS_AHEAD, batch->fresh.count - 1 - i)].fingerprint);
		size_t count = known->samples.count;
		uint32_t number = fingerprint_table_add(&known->samples, fresh->fingerprint);
		if (number < count) {
			vec_push(&batch->sums,
				 (struct sample_sum){fresh->waiting->count, fresh->waiting->period, number});
			continue;
		}
		fresh->number = number;
		frames += 1 + fresh->depth;
	}
	batch->storage = arena_alloc(&profile->frame_storage, frames * sizeof *batch->storage);
	vec_reserve(&profile->samples, known->samples.count);
	vec_reserve(&profile->values, 2 * known->samples.count);
	profile->samples.count = known->samples.count;
	profile->values.count = 2 * known->samples.count;
}

void sample_batch_store(const struct sample_batch *batch, struct profile *profile)
{
	const uint32_t *frames = batch->frames.locations.items;
	uint32_t *storage = batch->storage;
	vec_each (fresh, &batch->fresh) {
		const struct waiting_stack *w = fresh->waiting;
		if (fresh->number != NO_ID) {
			/* Many a walked stack later gets a caller back. */
			profile->samples.items[fresh->number] =
				(struct sample){memcpy(storage + 1, frames, fresh->depth * sizeof *frames),
						fresh->depth,
						w->labels,
						w->event,
						w->is_walked,
						.has_spare_frame = true};
			storage += 1 + fresh->depth;
			profile_values(profile, fresh->number)[0] = (int64_t)w->count;
			profile_values(profile, fresh->number)[1] = w->period;
		}
		frames += fresh->depth;
	}
}

void sample_batch_add_sums(const struct sample_batch *batch, struct profile *profile)
{
	bool overflows = false;
	for (size_t i = 0; i < batch->sums.count; i++) {
		const struct sample_sum *sum = &batch->sums.items[i];
		__builtin_prefetch(profile_values(profile, sum[MIN(ITEMS_AHEAD, batch->sums.count - 1 - i)].sample));
		int64_t *values = profile_values(profile, sum->sample);
		overflows |= __builtin_add_overflow(values[0], sum->count, &values[0]);
		overflows |= __builtin_add_overflow(values[1], sum->period, &values[1]);
	}
	profile->overflowed |= overflows;
}

void sample_batch_deinit(struct sample_batch *batch)
{
	vec_free(&batch->sums);
	vec_free(&batch->fresh);
	located_frames_deinit(&batch->frames);
}

void batch_worker_deinit(struct batch_worker *worker)
{
	frame_lookups_deinit(&worker->lookups);
	for (size_t i = 0; i < ARRAY_SIZE(worker->frames); i++)
		vec_free(&worker->frames[i]);
}
