#include "collect/sample_batch.h"

enum { ITEMS_AHEAD = 16 };

struct sample_sum {
	uint64_t count;
	int64_t period;
	uint32_t sample;
};

/* One sample, from its decoding on. */
struct fresh_sample {
	struct fingerprint fingerprint;
	const struct waiting_samples *origin;
	int64_t period;
	uint32_t depth;
	uint32_t number; /* in the profile; NO_ID if an earlier one of the wave is equal */
};

/* Samples go through each step in groups, so that their cache misses overlap. */
struct sample_group {
	struct fresh_sample samples[PREFETCH_BATCH];
	const struct raw_frame *frames[PREFETCH_BATCH];
	size_t count;
};

static uint64_t count_of(const struct fresh_sample *sample)
{
	return sample->origin->encoded.decode ? 1 : sample->origin->count;
}

/* Takes the next sample from `rest`. */
static void decode_into_group(struct sample_group *group, struct batch_worker *worker, const struct waiting_samples *w,
			      const struct visible_spaces *spaces, struct cursor *rest)
{
	static const struct raw_frame nowhere = {0, SPACE_GUEST_USER};
	raw_frame_vec *decoded = &worker->frames[group->count];
	const struct raw_frame *frames = w->encoded.bytes;
	size_t depth = w->encoded.size / sizeof *frames;
	int64_t period = w->period;
	if (w->encoded.decode) {
		period = (int64_t)w->encoded.decode(w->encoded.context, rest, decoded);
		frames = decoded->items;
		depth = decoded->count;
	}
	frames = depth ? frames : &nowhere;
	depth = MAX(depth, 1);
	uint64_t kind = (uint64_t)w->labels << 32 | w->event << 1 | w->is_walked;
	struct fingerprint fingerprint = frame_placer_fingerprint(&worker->lookups.placer, spaces, frames, depth, kind);
	group->samples[group->count] = (struct fresh_sample){fingerprint, w, period, (uint32_t)depth, NO_ID};
	group->frames[group->count++] = frames;
}

static void add_sum(struct sample_batch *batch, struct batch_worker *worker, uint32_t sample,
		    const struct fresh_sample *added)
{
	uint32_t *last = &worker->last_sums[sample % ARRAY_SIZE(worker->last_sums)];
	struct sample_sum *sum = *last < batch->sums.count ? &batch->sums.items[*last] : NULL;
	int64_t period;
	if (sum && sum->sample == sample && !__builtin_add_overflow(sum->period, added->period, &period)) {
		sum->count += count_of(added);
		sum->period = period;
		return;
	}
	*last = (uint32_t)batch->sums.count;
	vec_push(&batch->sums, (struct sample_sum){count_of(added), added->period, sample});
}

/* Empties the group. */
static void take_group(struct sample_batch *batch, struct batch_worker *worker, const struct known_stacks *known,
		       const struct visible_spaces *spaces, struct sample_group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		const struct fresh_sample *sample = &group->samples[i];
		uint32_t number = fingerprint_table_find(&known->samples, sample->fingerprint);
		if (number != NO_ID) {
			add_sum(batch, worker, number, sample);
			continue;
		}
		vec_push(&batch->fresh, *sample);
		frame_lookups_start(&worker->lookups, &known->resolver, &spaces[sample->origin->spaces],
				    group->frames[i], sample->depth, &batch->frames);
	}
	frame_lookups_finish(&worker->lookups, &known->resolver, &batch->frames);
	group->count = 0;
}

/* Another core wrote them, some megabytes ago. The processor itself follows on from their start. */
static inline void prefetch_bytes(const struct encoded_samples *encoded)
{
	enum { CACHE_LINE = 64, BYTES_AHEAD = 8 * CACHE_LINE };
	for (size_t at = 0; at < MIN(encoded->size + CACHE_LINE - 1, BYTES_AHEAD); at += CACHE_LINE)
		__builtin_prefetch((const char *)encoded->bytes + MIN(at, encoded->size));
}

void sample_batch_fill(struct sample_batch *batch, struct batch_worker *worker, const struct known_stacks *known,
		       const struct visible_spaces *spaces, const struct waiting_samples *waiting, size_t count)
{
	enum { WAITING_AHEAD = 4 };
	/* A copy, since neighbouring batches share cache lines. */
	struct sample_batch own = *batch;
	own.sums.count = own.fresh.count = own.frames.locations.count = 0;
	struct sample_group group = {.count = 0};
	for (size_t i = 0; i < count; i++) {
		const struct waiting_samples *w = &waiting[i];
		prefetch_bytes(&waiting[MIN(i + WAITING_AHEAD, count - 1)].encoded);
		struct cursor rest = cursor_over(w->encoded.bytes, w->encoded.decode ? w->encoded.size : 0);
		do {
			decode_into_group(&group, worker, w, &spaces[w->spaces], &rest);
			fingerprint_table_prefetch(&known->samples, group.samples[group.count - 1].fingerprint);
			if (group.count == PREFETCH_BATCH)
				take_group(&own, worker, known, spaces, &group);
		} while (cursor_left(&rest));
	}
	take_group(&own, worker, known, spaces, &group);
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
			vec_push(&batch->sums, (struct sample_sum){count_of(fresh), fresh->period, number});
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
		const struct waiting_samples *w = fresh->origin;
		if (fresh->number != NO_ID) {
			/* Many a walked stack later gets a caller back. */
			profile->samples.items[fresh->number] =
				(struct sample){memcpy(storage + 1, frames, fresh->depth * sizeof *frames),
						fresh->depth, w->labels, w->event, .is_walked = w->is_walked};
			storage += 1 + fresh->depth;
			profile_values(profile, fresh->number)[0] = (int64_t)count_of(fresh);
			profile_values(profile, fresh->number)[1] = fresh->period;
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
