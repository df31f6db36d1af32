#include "unwind/seen_calls.h"

#include "base/os/parallel.h"
#include "profile/samples.h"

enum { SAMPLES_PER_PART = 1 << 13, MAX_PARTS_AT_ONCE = 16, RECENT_BITS = 13 };

/* A site with this many may have others, which are not recorded. */
enum { MAX_SEEN_CALLEES = 64 };

/* Real code has few more calls than call sites. Stacks with far more are junk, and are no evidence of any call. */
enum { FREE_CALLS = 1 << 18, CALLS_PER_LOCATION = 2 };

struct counted_call {
	uint32_t site, callee; /* locations; the second stands for its function */
	uint64_t samples;
};

struct part {
	VEC(struct counted_call) calls; /* in order of first sight; one may come again */
	VEC(struct faulty_stack) faulty_stacks;
	bool has_unwalked_stacks;
};

struct call_count {
	struct evidence *evidence;
	const struct profile *profile;
	size_t first_part;
	struct part parts[MAX_PARTS_AT_ONCE];
	struct pair_map callee_by_call;
	bool has_too_many;
};

/* Most calls are in very many stacks, so a small table of the recent ones adds them up first. */
struct recent_call {
	uint64_t call; /* site and callee, plus one */
	uint32_t index, samples;
};

static void count_calls(struct part *part, struct recent_call *recent, const uint32_t *function_of,
			const struct sample *sample, uint32_t first)
{
	uint64_t count = sample->count;
	for (const uint32_t *frame = sample->frames + first, *end = sample->frames + sample->depth; frame + 1 < end;
	     frame++) {
		uint32_t site = frame[1], callee = function_of[frame[0]];
		uint64_t call = ((uint64_t)site << 32 | callee) + 1;
		struct recent_call *slot = &recent[call * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS)];
		if (slot->call == call && count <= UINT32_MAX - slot->samples) {
			slot->samples += (uint32_t)count;
			continue;
		}
		if (slot->call)
			part->calls.items[slot->index].samples += slot->samples;
		*slot = (struct recent_call){call, (uint32_t)part->calls.count, 0};
		vec_push(&part->calls, (struct counted_call){site, callee, count});
	}
}

static void examine_part(void *context, size_t index, unsigned worker)
{
	struct call_count *c = context;
	const struct evidence *e = c->evidence;
	(void)worker;
	struct part part = c->parts[index];
	part.calls.count = part.faulty_stacks.count = 0;
	AUTO_FREE struct recent_call *recent = xcalloc(1 << RECENT_BITS, sizeof *recent);
	size_t first = (c->first_part + index) * SAMPLES_PER_PART;
	for (size_t i = first; i < MIN(first + SAMPLES_PER_PART, c->profile->samples.count); i++) {
		const struct sample *sample = &c->profile->samples.items[i];
		profile_prefetch_frames(c->profile, sample);
		uint32_t leaf = evidence_user_leaf(e, sample);
		bool is_faulty =
			leaf < sample->depth && sample->is_walked && e->faults[sample->frames[leaf]] != WALK_IS_SOUND;
		part.has_unwalked_stacks |= !sample->is_walked;
		if (is_faulty)
			vec_push(&part.faulty_stacks,
				 (struct faulty_stack){(uint32_t)i, leaf, sample->frames[leaf],
						       leaf + 1 < sample->depth ? sample->frames[leaf + 1] : NO_ID});
		if (!c->has_too_many)
			count_calls(&part, recent, e->function_of, sample, leaf + is_faulty);
	}
	for (size_t i = 0; i < 1 << RECENT_BITS; i++)
		if (recent[i].call)
			part.calls.items[recent[i].index].samples += recent[i].samples;
	c->parts[index] = part;
}

static void record_call(struct call_count *c, const struct counted_call *call)
{
	struct evidence *e = c->evidence;
	uint32_t known = pair_map_get(&c->callee_by_call, call->site, call->callee);
	if (known != NO_ID) {
		e->callees.items[known].samples = add_saturating(e->callees.items[known].samples, call->samples);
		return;
	}
	struct resolved_location *site = &e->locations[call->site];
	const struct resolved_location *callee = &e->locations[call->callee];
	uint32_t earlier = site->first_callee ? e->callees.items[site->first_callee - 1].count : 0;
	if (!site->entry || site->module != callee->module || earlier == MAX_SEEN_CALLEES)
		return;
	pair_map_put(&c->callee_by_call, call->site, call->callee, e->callees.count);
	vec_push(&e->callees, (struct seen_callee){callee->entry, call->samples, site->first_callee, earlier + 1});
	site->first_callee = (uint32_t)e->callees.count;
	c->has_too_many = e->callees.count > FREE_CALLS + CALLS_PER_LOCATION * e->location_count;
}

static void record_part(struct call_count *c, const struct part *part)
{
	enum { CALLS_AHEAD = 16 };
	vec_append(&c->evidence->faulty_stacks, part->faulty_stacks.items, part->faulty_stacks.count);
	c->evidence->has_unwalked_stacks |= part->has_unwalked_stacks;
	for (size_t i = 0; i < part->calls.count && !c->has_too_many; i++) {
		const struct counted_call *ahead = &part->calls.items[MIN(i + CALLS_AHEAD, part->calls.count - 1)];
		pair_map_prefetch(&c->callee_by_call, ahead->site, ahead->callee);
		if (part->calls.items[i].callee != NO_ID)
			record_call(c, &part->calls.items[i]);
	}
}

void seen_calls_gather(struct evidence *e, const struct profile *profile)
{
	struct call_count c = {.evidence = e, .profile = profile};
	size_t total = (profile->samples.count + SAMPLES_PER_PART - 1) / SAMPLES_PER_PART;
	for (size_t count; c.first_part < total; c.first_part += count) {
		count = MIN(total - c.first_part, MIN(4 * (size_t)profile->jobs, MAX_PARTS_AT_ONCE));
		parallel_for(profile->jobs, count, examine_part, &c);
		for (size_t i = 0; i < count; i++)
			record_part(&c, &c.parts[i]);
	}
	for (size_t i = 0; i < MAX_PARTS_AT_ONCE; i++) {
		vec_free(&c.parts[i].calls);
		vec_free(&c.parts[i].faulty_stacks);
	}
	pair_map_deinit(&c.callee_by_call);
	for (uint32_t i = 0; i < e->location_count; i++) {
		struct resolved_location *site = &e->locations[i];
		if (c.has_too_many)
			site->first_callee = 0;
		if (site->first_callee)
			pair_map_put(&e->site_by_address, site->module, site->address, i);
	}
}
