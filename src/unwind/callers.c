/*
 * A frame-pointer walk skips the leaf's caller when the leaf has not pushed a frame, so the grandparent seems to call
 * the leaf. That false edge misleads PGO. Each such stack gets its caller back if caller_search finds it, and a label
 * if not, so that later stages can cut it.
 */
#include "unwind/callers.h"

#include "base/os/parallel.h"
#include "profile/labels.h"
#include "profile/origins.h"
#include "profile/samples.h"
#include "unwind/caller_questions.h"
#include "unwind/calls.h"
#include "unwind/seen_calls.h"

struct caller_recovery {
	struct profile *profile;
	struct evidence evidence;
	const uint32_t *callers; /* for each faulty stack */
	struct sample_origin
		*origins;        /* likewise; they let the counts be taken again of the samples that are written */
	uint32_t *labelled_sets; /* each set of labels, with the one for a skipped caller */
	uint64_t *counters;
};

/* The samples of each kind of origin come first, and those of each module that lack their caller last. */
enum counter { SHORTENED_STACKS = ORIGIN_KIND_COUNT, FIRST_MODULE };

static void note_outcome(struct sample *sample, struct sample_origin *origin, enum origin_kind kind, uint64_t *counters)
{
	counters[kind] += sample->count;
	*origin = (struct sample_origin){origin, sample->count, .kind = kind};
	sample_join_origins(sample, origin);
}

static void repair_stack(const struct caller_recovery *r, size_t index, uint64_t *counters)
{
	const struct faulty_stack *stack = &r->evidence.faulty_stacks.items[index];
	struct sample *sample = &r->profile->samples.items[stack->sample];
	uint32_t position = stack->leaf_position + 1, caller = r->callers[index];
	if (stack->next != NO_ID && r->evidence.faults[stack->leaf] == WALK_ADDS_FRAME) {
		sample->depth--;
		memmove(sample->frames + position, sample->frames + position + 1,
			(sample->depth - position) * sizeof *sample->frames);
		counters[SHORTENED_STACKS]++;
	} else if (caller != NO_ID) {
		bool has_line = r->profile->locations.items[caller].offset != NO_OFFSET;
		note_outcome(sample, &r->origins[index],
			     has_line ? ORIGIN_CALLER_RECOVERED : ORIGIN_CALLER_FUNCTION_ONLY, counters);
		*sample_use_spare_frame(sample, position) = caller;
	} else {
		counters[FIRST_MODULE + r->evidence.locations[stack->leaf].module] += sample->count;
		if (stack->next == NO_ID)
			return;
		note_outcome(sample, &r->origins[index], ORIGIN_CALLER_NOT_RECOVERED, counters);
		sample->labels = r->labelled_sets[sample->labels];
	}
}

static void repair_some(const void *context, size_t first, size_t end, uint64_t *counters)
{
	enum { FRAMES_AHEAD = 8, SAMPLES_AHEAD = 16 };
	const struct caller_recovery *r = context;
	const struct faulty_stack *stacks = r->evidence.faulty_stacks.items;
	const struct sample *samples = r->profile->samples.items;
	for (size_t i = first; i < end; i++) {
		__builtin_prefetch(&samples[stacks[MIN(i + SAMPLES_AHEAD, end - 1)].sample]);
		__builtin_prefetch(samples[stacks[MIN(i + FRAMES_AHEAD, end - 1)].sample].frames);
		repair_stack(r, i, counters);
	}
}

static void repair_stacks(struct caller_recovery *r)
{
	struct profile *profile = r->profile;
	size_t count = r->evidence.faulty_stacks.count, set_count = profile->label_sets.entries.count;
	AUTO_FREE uint32_t *labelled_sets = r->labelled_sets = xcalloc(set_count, sizeof *labelled_sets);
	for (uint32_t set = 0; count && set < set_count; set++)
		labelled_sets[set] = labels_with_skipped_caller(profile, set);
	r->origins = count ? arena_alloc(&profile->origin_storage, count * sizeof *r->origins) : NULL;
	r->counters = parallel_count(profile->jobs, count, FIRST_MODULE + profile->modules.count, repair_some, r);
	/* A stack that gained a frame still differs from all others that were walked. */
	if (r->counters[SHORTENED_STACKS] || r->evidence.has_unwalked_stacks)
		profile_note_changed_samples(profile);
	profile_drop_sample_index(profile);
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
		if (module->is_program && r->counters[FIRST_MODULE + i] >= ENOUGH_TO_JUDGE &&
		    r->counters[FIRST_MODULE + i] * 2 > vec_last(leaves)->samples && !functions->file->has_go_code &&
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
	struct caller_recovery r = {.profile = profile};
	if (!evidence_gather(&r.evidence, profile, binaries, settings->turn))
		return false;
	seen_calls_gather(&r.evidence, profile);
	AUTO_FREE uint32_t *callers = caller_questions_answer(profile, &r.evidence, settings);
	r.callers = callers;
	repair_stacks(&r);
	counts->recovered += r.counters[ORIGIN_CALLER_RECOVERED];
	counts->function_only += r.counters[ORIGIN_CALLER_FUNCTION_ONLY];
	counts->not_recovered += r.counters[ORIGIN_CALLER_NOT_RECOVERED];
	bool has_warned = warn_of_missing_frame_pointers(&r, warnings);
	free(r.counters);
	evidence_deinit(&r.evidence);
	return has_warned;
}
