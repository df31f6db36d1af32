/*
 * A frame-pointer walk skips the leaf's caller when the leaf has not pushed a frame, so the grandparent seems to call
 * the leaf. That false edge misleads PGO. Each such stack gets its caller back if caller_search finds it, and a label
 * if not, so that later stages can cut it.
 */
#include "unwind/callers.h"

#include "profile/labels.h"
#include "profile/origins.h"
#include "profile/samples.h"
#include "unwind/caller_questions.h"
#include "unwind/calls.h"
#include "unwind/seen_calls.h"

struct caller_recovery {
	struct profile *profile;
	struct evidence evidence;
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
static bool repair_stack(struct caller_recovery *r, const struct faulty_stack *stack, uint32_t caller)
{
	struct sample *sample = &r->profile->samples.items[stack->sample];
	uint32_t position = stack->leaf_position + 1;
	if (stack->next != NO_ID && r->evidence.faults[stack->leaf] == WALK_ADDS_FRAME) {
		sample->depth--;
		memmove(sample->frames + position, sample->frames + position + 1,
			(sample->depth - position) * sizeof *sample->frames);
		return true;
	}
	if (caller != NO_ID) {
		bool has_line = r->profile->locations.items[caller].offset != NO_OFFSET;
		*(has_line ? &r->counts->recovered : &r->counts->function_only) += sample->count;
		note_outcome(r, sample, has_line ? ORIGIN_CALLER_RECOVERED : ORIGIN_CALLER_FUNCTION_ONLY);
		*profile_lengthen_sample(r->profile, sample, position) = caller;
		return false;
	}
	r->lost_callers[r->evidence.locations[stack->leaf].module] += sample->count;
	if (stack->next != NO_ID) {
		r->counts->not_recovered += sample->count;
		note_outcome(r, sample, ORIGIN_CALLER_NOT_RECOVERED);
		sample->labels = labels_with_skipped_caller(r->profile, sample->labels);
	}
	return false;
}

static void repair_stacks(struct caller_recovery *r, const uint32_t *callers)
{
	enum { FRAMES_AHEAD = 8, SAMPLES_AHEAD = 16 };
	const struct faulty_stack *stacks = r->evidence.faulty_stacks.items;
	const struct sample *samples = r->profile->samples.items;
	bool may_have_equals = r->evidence.has_unwalked_stacks;
	for (size_t i = 0, count = r->evidence.faulty_stacks.count; i < count; i++) {
		__builtin_prefetch(&samples[stacks[MIN(i + SAMPLES_AHEAD, count - 1)].sample]);
		__builtin_prefetch(samples[stacks[MIN(i + FRAMES_AHEAD, count - 1)].sample].frames);
		may_have_equals |= repair_stack(r, &stacks[i], callers[i]);
	}
	if (may_have_equals)
		profile_note_changed_samples(r->profile);
	profile_drop_sample_index(r->profile);
}

/* Inspects functions spread over the binary. Only those that make calls need a frame, so only they count. */
static bool lacks_frame_pointers(const struct functions *functions)
{
	enum { INSPECTED = 64 };
	const u64_vec *entries = &functions->entries;
	struct decoded_bodies decoded;
	decoded_bodies_init(&decoded);
	struct calls calls = {functions, .decoded = &decoded};
	size_t with = 0, without = 0;
	for (size_t i = 0; i < entries->count; i += 1 + entries->count / INSPECTED) {
		struct function_body body = calls_body(&calls, entries->items[i]);
		*(body.sets_frame_pointer ? &with : &without) += body.call_count > 0;
	}
	calls_deinit(&calls);
	decoded_bodies_deinit(&decoded);
	return without > with || !entries->count;
}

static bool warn_of_missing_frame_pointers(struct caller_recovery *r, struct warnings *warnings)
{
	enum { ENOUGH_TO_JUDGE = 10 };
	bool has_warned = false;
	for (size_t i = 0; i < r->evidence.module_count; i++) {
		const leaf_totals *leaves = &r->evidence.leaves[i];
		const struct functions *functions = &r->evidence.functions[i];
		const struct module *module = &r->profile->modules.items[i];
		if (module->is_program && r->lost_callers[i] >= ENOUGH_TO_JUDGE &&
		    r->lost_callers[i] * 2 > vec_last(leaves)->samples && !functions->file->has_go_code &&
		    lacks_frame_pointers(functions)) {
			has_warned = true;
			warning_add(
				warnings,
				"%s was evidently built without frame pointers, so its callers are missing or wrong; "
				"build with %s",
				profile_text(r->profile, module->path),
				functions->x86 ? "/Oy- or -fno-omit-frame-pointer"
					       : "-fno-omit-frame-pointer, or record with `--call-graph dwarf`");
		}
	}
	return has_warned;
}

bool callers_recover(struct profile *profile, struct binaries *binaries, const struct unwinder_settings *settings,
		     struct caller_counts *counts, struct warnings *warnings)
{
	struct caller_recovery r = {.profile = profile, .counts = counts};
	if (!evidence_gather(&r.evidence, profile, binaries, settings->turn))
		return false;
	seen_calls_gather(&r.evidence, profile);
	AUTO_FREE uint32_t *callers = caller_questions_answer(profile, &r.evidence, settings);
	r.lost_callers = xcalloc(profile->modules.count, sizeof *r.lost_callers);
	repair_stacks(&r, callers);
	bool has_warned = warn_of_missing_frame_pointers(&r, warnings);
	free(r.lost_callers);
	evidence_deinit(&r.evidence);
	return has_warned;
}
