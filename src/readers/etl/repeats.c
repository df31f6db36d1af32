#include "readers/etl/repeats.h"

enum { MAX_SEEN = 1 << 17, MAX_HELD = 1 << 15, MAX_HELD_FRAMES = 1 << 21 };

static struct raw_frame frame_at(uint64_t first_kernel_address, uint64_t address, bool is_caller)
{
	return (struct raw_frame){address - (is_caller && address),
				  address >= first_kernel_address ? SPACE_KERNEL : SPACE_USER};
}

/* A half opens with the interrupted instruction, unless that has just been put in front of it. */
static void append_half(struct repeats *r, const struct stack_half *half, enum frame_space space)
{
	if (!half->count)
		return;
	struct raw_frame *out = r->frames.items + r->frames.count;
	const uint64_t *frames = half->frames, first_kernel_address = r->first_kernel_address;
	out[0] = frame_at(first_kernel_address, frames[0], r->frames.count && out[-1].space == space);
	for (size_t i = 1, count = half->count; i < count; i++)
		out[i] = frame_at(first_kernel_address, frames[i], true);
	r->frames.count += half->count;
}

static void hand_on(struct repeats *r, const struct joined_sample *sample)
{
	const struct stack_half *first = sample->kernel.count ? &sample->kernel : &sample->user;
	vec_reserve(&r->frames, 1 + sample->kernel.count + sample->user.count);
	r->frames.count = 0;
	if (!first->count || first->frames[0] != sample->ip)
		r->frames.items[r->frames.count++] = frame_at(r->first_kernel_address, sample->ip, false);
	append_half(r, &sample->kernel, SPACE_KERNEL);
	append_half(r, &sample->user, SPACE_USER);
	struct sample_ticket ticket = sample->ticket;
	/* Only 32-bit code is walked by frame pointers. It lies below 4 GiB, and its image tells the rest. */
	ticket.sample.is_walked = sample->user.count && sample->user.frames[0] <= UINT32_MAX;
	ticket.lacks_stack = !first->count;
	collector_close_sample(r->collector, &ticket, r->frames.items, r->frames.count);
}

/* Of all that tells samples apart. */
static struct stack_hash hash_of(const struct joined_sample *sample)
{
	const struct sample_ticket *ticket = &sample->ticket;
	uint64_t kind = (uint64_t)ticket->sample.labels << 32 | ticket->sample.event;
	uint64_t place = (uint64_t)address_space_version(ticket->space) << 32 | sample->kernel.count;
	struct stack_hash hash = {hash_pair(hash_pair(kind, place), sample->ip),
				  hash_pair(hash_pair(sample->ip, ~place), kind)};
	if (sample->kernel.count)
		hash = stack_hash_join(hash, sample->kernel.hash);
	return sample->user.count ? stack_hash_join(hash, sample->user.hash) : hash;
}

static void hold_frames(struct repeats *r, struct stack_half *half)
{
	if (half->count)
		half->frames = arena_copy(&r->held_frames, half->frames, half->count * sizeof *half->frames);
	r->held_frame_count += half->count;
}

static void add_repeat(struct repeats *r, uint32_t id, const struct joined_sample *sample)
{
	struct seen_sample *seen = &r->seen.items[id];
	if (add_saturating(seen->period, (uint64_t)sample->ticket.period) > INT64_MAX) {
		hand_on(r, sample); /* the profile reports the overflow */
		return;
	}
	if (seen->count) {
		address_space_release(sample->ticket.space);
	} else {
		vec_push(&r->held, (struct held_sample){*sample, id});
		hold_frames(r, &vec_last(&r->held)->sample.kernel);
		hold_frames(r, &vec_last(&r->held)->sample.user);
	}
	seen->count += sample->ticket.sample.count;
	seen->period += (uint64_t)sample->ticket.period;
}

static void add_sample(struct repeats *r, const struct joined_sample *sample, struct stack_hash hash)
{
	struct hash_probe probe = hash_index_probe(&r->index, hash.low);
	for (uint32_t id; (id = hash_probe_next(&probe)) != NO_ID;) {
		if (r->seen.items[id].hash.low == hash.low && r->seen.items[id].hash.high == hash.high) {
			add_repeat(r, id, sample);
			return;
		}
	}
	hash_probe_insert(&probe, r->seen.count);
	vec_push(&r->seen, (struct seen_sample){.hash = hash});
	hand_on(r, sample);
}

static void prefetch_half(const struct stack_half *half)
{
	enum { FRAMES_PER_CACHE_LINE = 8 };
	for (size_t i = 0; i < half->count; i += FRAMES_PER_CACHE_LINE)
		__builtin_prefetch(half->frames + i);
}

void repeats_add(struct repeats *r, const struct joined_sample *const *samples, size_t count)
{
	if (r->seen.count >= MAX_SEEN || r->held.count >= MAX_HELD || r->held_frame_count >= MAX_HELD_FRAMES)
		repeats_flush(r);
	uint64_t lows[PREFETCH_BATCH] = {0}, highs[PREFETCH_BATCH];
	uint32_t likely[PREFETCH_BATCH];
	for (size_t i = 0; i < count; i++) {
		struct stack_hash hash = hash_of(samples[i]);
		lows[i] = hash.low;
		highs[i] = hash.high;
	}
	hash_index_prefetch(&r->index, lows, count, r->seen.items, sizeof *r->seen.items, likely);
	for (size_t i = 0; i < count; i++) {
		if (likely[i] == NO_ID) {
			prefetch_half(&samples[i]->kernel);
			prefetch_half(&samples[i]->user);
		}
	}
	for (size_t i = 0; i < count; i++)
		add_sample(r, samples[i], (struct stack_hash){lows[i], highs[i]});
}

void repeats_flush(struct repeats *r)
{
	vec_each (held, &r->held) {
		held->sample.ticket.sample.count = r->seen.items[held->seen].count;
		held->sample.ticket.period = (int64_t)r->seen.items[held->seen].period;
		hand_on(r, &held->sample);
	}
	/* Emptying a large index for a few samples would make many flushes slow. */
	if (r->seen.count * 8 < r->index.capacity)
		hash_index_deinit(&r->index);
	hash_index_clear(&r->index);
	arena_reset(&r->held_frames);
	r->seen.count = r->held.count = r->held_frame_count = 0;
}

void repeats_finish(struct repeats *r)
{
	repeats_flush(r);
	vec_free(&r->seen);
	hash_index_deinit(&r->index);
	vec_free(&r->held);
	arena_deinit(&r->held_frames);
	vec_free(&r->frames);
}
