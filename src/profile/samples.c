#include "profile/samples.h"

#include <stdatomic.h>

#include "base/os/parallel.h"
#include "profile/origins.h"

static uint64_t sample_hash(const struct sample *sample)
{
	return hash_bytes(sample->frames, sample->depth * sizeof *sample->frames, sample->labels);
}

static bool samples_are_equal(const struct sample *a, const struct sample *b)
{
	return a->depth == b->depth && a->labels == b->labels && a->event == b->event && a->is_walked == b->is_walked &&
	       (!a->depth || memcmp(a->frames, b->frames, a->depth * sizeof *a->frames) == 0);
}

/* True if a sum overflows. */
static bool add_values(const struct profile *profile, uint32_t id, uint64_t count, const int64_t *values)
{
	bool overflows = false;
	int64_t *sums = profile_values(profile, id);
	profile->samples.items[id].count += count;
	for (size_t i = 0; i < profile->columns.count; i++)
		overflows |= __builtin_add_overflow(sums[i], values[i], &sums[i]);
	return overflows;
}

static uint32_t find_equal(const struct profile *profile, struct hash_probe *probe, const struct sample *sample)
{
	uint32_t id;
	while ((id = hash_probe_next(probe)) != NO_ID && !samples_are_equal(&profile->samples.items[id], sample))
		continue;
	return id;
}

/* If an equal sample is known, adds this one to it and returns its index. Otherwise NO_ID. */
static uint32_t add_to_equal(struct profile *profile, struct hash_probe *probe, const struct sample *sample,
			     const int64_t *values)
{
	uint32_t id = find_equal(profile, probe, sample);
	if (id == NO_ID)
		return NO_ID;
	profile->overflowed |= add_values(profile, id, sample->count, values);
	sample_join_origins(&profile->samples.items[id], sample->origins);
	return id;
}

static void store_frames(struct profile *profile, struct sample *sample)
{
	sample->frames = arena_copy(&profile->frame_storage, sample->frames, sample->depth * sizeof *sample->frames);
}

void profile_append_sample(struct profile *profile, const struct sample *sample, const int64_t *values)
{
	vec_push(&profile->samples, *sample);
	store_frames(profile, vec_last(&profile->samples));
	vec_append(&profile->values, values, profile->columns.count);
}

static void index_appended_samples(struct profile *profile)
{
	for (size_t i = profile->sample_index.count; i < profile->samples.count; i++) {
		struct hash_probe probe =
			hash_index_probe(&profile->sample_index, sample_hash(&profile->samples.items[i]));
		if (add_to_equal(profile, &probe, &profile->samples.items[i], profile_values(profile, i)) != NO_ID) {
			/* The last sample takes the place of this duplicate. */
			profile->samples.items[i] = profile->samples.items[--profile->samples.count];
			profile->values.count -= profile->columns.count;
			memmove(profile_values(profile, i--), profile_values(profile, profile->samples.count),
				profile->columns.count * sizeof(int64_t));
		} else {
			hash_probe_insert(&probe, i);
		}
	}
}

static void add_hashed(struct profile *profile, const struct sample *sample, uint64_t hash, const int64_t *values)
{
	struct hash_probe probe = hash_index_probe(&profile->sample_index, hash);
	if (add_to_equal(profile, &probe, sample, values) != NO_ID)
		return;
	hash_probe_insert(&probe, profile->samples.count);
	profile_append_sample(profile, sample, values);
}

void profile_add_sample(struct profile *profile, const struct sample *sample, const int64_t *values)
{
	index_appended_samples(profile);
	add_hashed(profile, sample, sample_hash(sample), values);
}

/* Gives each sample's hash, and the one that is likely to equal it. */
static void prefetch_equals(const struct profile *profile, const struct sample *samples, size_t count, uint64_t *hashes,
			    uint32_t *likely)
{
	enum { FRAMES_PER_CACHE_LINE = 16 };
	for (size_t i = 0; i < count; i++)
		hashes[i] = sample_hash(&samples[i]);
	hash_index_prefetch(&profile->sample_index, hashes, count, profile->samples.items, sizeof *samples, likely);
	for (size_t i = 0; i < count; i++) {
		if (likely[i] != NO_ID) {
			const struct sample *known = &profile->samples.items[likely[i]];
			__builtin_prefetch(known->frames);
			__builtin_prefetch(known->frames + MIN(known->depth, FRAMES_PER_CACHE_LINE));
			__builtin_prefetch(known->frames + known->depth);
		}
	}
}

void profile_add_samples(struct profile *profile, const struct sample *samples, const int64_t *values, size_t count)
{
	uint64_t hashes[SAMPLE_BATCH_SIZE];
	uint32_t likely[SAMPLE_BATCH_SIZE];
	index_appended_samples(profile);
	prefetch_equals(profile, samples, count, hashes, likely);
	for (size_t i = 0; i < count; i++)
		if (likely[i] != NO_ID)
			__builtin_prefetch(profile_values(profile, likely[i]));
	for (size_t i = 0; i < count; i++)
		add_hashed(profile, &samples[i], hashes[i], values + i * profile->columns.count);
}

/* Equal samples have equal hashes, so each thread takes those of one range of hashes. */
struct sample_join {
	struct profile *profile;
	sample_editor *edit; /* or NULL */
	void *edit_context;
	uint64_t *hashes;
	bool *is_gone;
	unsigned shares;
	atomic_bool overflowed;
};

/* For a dropped sample, it lies in no share. */
#define NO_HASH UINT64_MAX

static void hash_samples(const void *context, size_t first, size_t end, uint64_t *dropped)
{
	const struct sample_join *j = context;
	for (size_t i = first; i < end; i++) {
		struct sample *sample = &j->profile->samples.items[i];
		profile_prefetch_frames(j->profile, sample);
		j->is_gone[i] = j->edit && !j->edit(j->edit_context, sample, profile_values(j->profile, i));
		j->hashes[i] = j->is_gone[i] ? NO_HASH : MIN(sample_hash(sample), NO_HASH - 1);
		*dropped += j->is_gone[i] ? sample->count : 0;
	}
}

static void join_share(void *context, size_t share, unsigned worker)
{
	struct sample_join *j = context;
	const struct profile *profile = j->profile;
	(void)worker;
	struct hash_index index = {0};
	hash_index_reserve(&index, profile->samples.count / j->shares);
	for (uint32_t next = 0; next < profile->samples.count;) {
		uint64_t hashes[PREFETCH_BATCH];
		uint32_t own[PREFETCH_BATCH], likely[PREFETCH_BATCH];
		size_t count = 0;
		for (; count < PREFETCH_BATCH && next < profile->samples.count; next++) {
			own[count] = next;
			hashes[count] = j->hashes[next];
			count += (hashes[count] >> 32) * j->shares >> 32 == share && hashes[count] != NO_HASH;
		}
		hash_index_prefetch(&index, hashes, count, profile->samples.items, sizeof(struct sample), likely);
		for (size_t i = 0; i < count; i++) {
			const struct sample *sample = &profile->samples.items[own[i]];
			struct hash_probe probe = hash_index_probe(&index, hashes[i]);
			uint32_t equal = find_equal(profile, &probe, sample);
			if (equal == NO_ID) {
				hash_probe_insert(&probe, own[i]);
				continue;
			}
			j->is_gone[own[i]] = true;
			sample_join_origins(&profile->samples.items[equal], sample->origins);
			if (add_values(profile, equal, sample->count, profile_values(profile, own[i])))
				j->overflowed = true;
		}
	}
	hash_index_deinit(&index);
}

static void move_sample(struct profile *profile, size_t from, size_t to)
{
	if (from == to)
		return;
	profile->samples.items[to] = profile->samples.items[from];
	memcpy(profile_values(profile, to), profile_values(profile, from), profile->columns.count * sizeof(int64_t));
}

static void cut_samples(struct profile *profile, size_t count)
{
	profile->samples.count = count;
	profile->values.count = count * profile->columns.count;
}

void profile_drop_sample_index(struct profile *profile)
{
	hash_index_deinit(&profile->sample_index);
}

uint64_t profile_shorten_samples(struct profile *profile, sample_editor *edit, void *context)
{
	enum { SAMPLES_WORTH_A_THREAD = 1 << 12, MAX_SHARES = 16 };
	size_t count = profile->samples.count, kept = 0;
	profile_drop_sample_index(profile);
	AUTO_FREE uint64_t *hashes = xcalloc(count, sizeof *hashes);
	AUTO_FREE bool *is_gone = xcalloc(count, sizeof *is_gone);
	unsigned shares = (unsigned)MIN(MIN(profile->jobs, MAX_SHARES), 1 + count / SAMPLES_WORTH_A_THREAD);
	struct sample_join j = {profile, edit, context, hashes, is_gone, shares, false};
	AUTO_FREE uint64_t *dropped = parallel_count(profile->jobs, count, 1, hash_samples, &j);
	parallel_for(profile->jobs, shares, join_share, &j);
	profile->overflowed |= j.overflowed;
	profile->may_have_equal_samples = false;
	for (size_t i = 0; i < count; i++)
		if (!is_gone[i])
			move_sample(profile, i, kept++);
	cut_samples(profile, kept);
	return *dropped;
}

void profile_join_samples(struct profile *profile)
{
	profile_shorten_samples(profile, NULL, NULL);
}

void profile_note_changed_samples(struct profile *profile)
{
	profile_drop_sample_index(profile);
	profile->may_have_equal_samples = true;
}

void profile_join_changed_samples(struct profile *profile)
{
	if (profile->may_have_equal_samples)
		profile_join_samples(profile);
}

uint32_t *sample_use_spare_frame(struct sample *sample, uint32_t position)
{
	sample->frames = memmove(sample->frames - 1, sample->frames, position * sizeof *sample->frames);
	sample->depth++;
	return &sample->frames[position];
}

uint32_t *profile_lengthen_sample(struct profile *profile, struct sample *sample, uint32_t position)
{
	uint32_t *room = arena_alloc(&profile->frame_storage, (sample->depth + 1) * sizeof *room);
	sample->frames = memcpy(room + 1, sample->frames, sample->depth * sizeof *room);
	return sample_use_spare_frame(sample, position);
}

uint64_t profile_edit_samples(struct profile *profile, sample_editor *edit, void *context)
{
	uint64_t dropped = 0;
	size_t kept = 0;
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct sample old = profile->samples.items[i];
		struct sample *sample = &profile->samples.items[i];
		if (!edit(context, sample, profile_values(profile, i))) {
			dropped += old.count;
			continue;
		}
		if (sample->depth > old.depth)
			store_frames(profile, sample);
		else if (sample->depth && sample->frames != old.frames)
			sample->frames = memmove(old.frames, sample->frames, sample->depth * sizeof *sample->frames);
		else
			sample->frames = old.frames;
		move_sample(profile, i, kept++);
	}
	cut_samples(profile, kept);
	profile_join_samples(profile);
	return dropped;
}

static void count_recorded(const void *context, size_t first, size_t end, uint64_t *total)
{
	const struct sample *samples = context;
	uint64_t count = *total;
	for (size_t i = first; i < end; i++)
		count = add_saturating(count, samples[i].count);
	*total = count;
}

uint64_t profile_sample_count(const struct profile *profile)
{
	AUTO_FREE uint64_t *total =
		parallel_count(profile->jobs, profile->samples.count, 1, count_recorded, profile->samples.items);
	return *total;
}
