/*
 * A frame-pointer walk skips the leaf's caller when the leaf has not pushed a frame, so the grandparent seems to call
 * the leaf. That false edge misleads PGO. Each such stack gets its caller back if caller_search finds it, and a label
 * if not, so that later stages can cut it.
 */
#include "unwind/callers.h"

#include "profile/labels.h"
#include "profile/origins.h"
#include "profile/samples.h"
#include "unwind/caller_search.h"

struct caller_recovery {
	struct profile *profile;
	struct evidence evidence;
	struct caller_search search;
	struct caller_counts *counts;
	uint64_t *lost_callers; /* samples, for each module */
};

/* Lets the counts be taken again of the samples that are written. */
static void note_outcome(struct caller_recovery *r, struct sample *sample, enum origin_kind kind)
{
	sample_add_origin(sample, &r->profile->frame_storage,
			  (struct sample_origin){.count = sample->count, .kind = kind});
}

/* True if the stack may now equal another. One that gains a frame still differs from all others that were walked. */
static bool repair_stack(struct caller_recovery *r, struct sample *sample)
{
	uint32_t leaf = evidence_user_leaf(&r->evidence, sample);
	enum walk_fault fault = leaf < sample->depth ? r->evidence.faults[sample->frames[leaf]] : WALK_IS_SOUND;
	if (fault == WALK_IS_SOUND)
		return false;
	uint32_t *rest = sample->frames + leaf + 1, rest_count = sample->depth - leaf - 1;
	if (rest_count && fault == WALK_ADDS_FRAME) {
		memmove(rest, rest + 1, (rest_count - 1) * sizeof *rest);
		sample->depth--;
		return true;
	}
	uint32_t caller = rest_count && fault == WALK_SKIPS_CALLER
				  ? caller_search_find(&r->search, sample->frames[leaf], *rest)
				  : NO_ID;
	if (caller != NO_ID) {
		bool has_line = r->profile->locations.items[caller].offset != NO_OFFSET;
		*(has_line ? &r->counts->recovered : &r->counts->function_only) += sample->count;
		note_outcome(r, sample, has_line ? ORIGIN_CALLER_RECOVERED : ORIGIN_CALLER_FUNCTION_ONLY);
		*profile_lengthen_sample(r->profile, sample, leaf + 1) = caller;
		return false;
	}
	r->lost_callers[r->evidence.locations[sample->frames[leaf]].module] += sample->count;
	if (rest_count) {
		r->counts->not_recovered += sample->count;
		note_outcome(r, sample, ORIGIN_CALLER_NOT_RECOVERED);
		sample->labels = labels_with_skipped_caller(r->profile, sample->labels);
	}
	return false;
}

static void repair_stacks(struct caller_recovery *r, unsigned jobs)
{
	bool may_have_equals = false;
	vec_each (sample, &r->profile->samples) {
		profile_prefetch_frames(r->profile, sample);
		may_have_equals |= !sample->is_walked || repair_stack(r, sample);
		sample->is_walked = false;
	}
	if (may_have_equals)
		profile_join_samples(r->profile, jobs);
	else
		profile_drop_sample_index(r->profile);
}

/* Inspects functions spread over the binary. Only those that make calls need a frame, so only they count. */
static bool lacks_frame_pointers(struct calls *calls)
{
	enum { INSPECTED = 64 };
	const u64_vec *entries = &calls->functions.entries;
	size_t with = 0, without = 0;
	for (size_t i = 0; i < entries->count; i += 1 + entries->count / INSPECTED) {
		struct function_body body = calls_body(calls, entries->items[i]);
		*(body.sets_frame_pointer ? &with : &without) += body.call_count > 0;
	}
	return without > with || !entries->count;
}

static bool warn_of_missing_frame_pointers(struct caller_recovery *r, struct warnings *warnings)
{
	enum { ENOUGH_TO_JUDGE = 10 };
	bool has_warned = false;
	for (size_t i = 0; i < r->evidence.module_count; i++) {
		const leaf_totals *leaves = &r->evidence.leaves[i];
		struct calls *calls = &r->evidence.calls[i];
		const struct module *module = &r->profile->modules.items[i];
		if (module->is_program && r->lost_callers[i] >= ENOUGH_TO_JUDGE &&
		    r->lost_callers[i] * 2 > vec_last(leaves)->samples && !calls->functions.file->has_go_code &&
		    lacks_frame_pointers(calls)) {
			has_warned = true;
			warning_add(
				warnings,
				"%s was evidently built without frame pointers, so its callers are missing or wrong; "
				"build with %s",
				profile_text(r->profile, module->path),
				calls->functions.x86 ? "/Oy- or -fno-omit-frame-pointer"
						     : "-fno-omit-frame-pointer, or record with `--call-graph dwarf`");
		}
	}
	return has_warned;
}

bool callers_recover(struct profile *profile, struct binaries *binaries, const struct unwinder_settings *settings,
		     struct caller_counts *counts, struct warnings *warnings)
{
	struct caller_recovery r = {.profile = profile, .counts = counts};
	if (!evidence_gather(&r.evidence, profile, binaries, settings->jobs))
		return false;
	r.search = (struct caller_search){.profile = profile, .evidence = &r.evidence, .demangle = settings->demangle};
	r.lost_callers = xcalloc(profile->modules.count, sizeof *r.lost_callers);
	repair_stacks(&r, settings->jobs);
	bool has_warned = warn_of_missing_frame_pointers(&r, warnings);
	free(r.lost_callers);
	evidence_deinit(&r.evidence);
	caller_search_deinit(&r.search);
	return has_warned;
}
