/*
 * A walk that starts in a function without a frame skips its caller. The next address then returns from the call to
 * that missing function, which names it; what is left is to find the site in it that called the leaf.
 */
#include "unwind/callers.h"

#include "profile/labels.h"
#include "profile/samples.h"
#include "symbolize/demangle.h"
#include "unwind/calls.h"
#include "unwind/evidence.h"

/* One of several sites is taken only if it has nearly all of enough evidence. */
enum { NEARBY_BYTES = 32, DECISIVE_PERCENT = 90, ENOUGH_SAMPLES = 4 };

struct candidate {
	uint64_t return_address, function, votes;
};

struct recovery {
	struct profile *profile;
	struct evidence evidence;
	bool should_demangle;
	uint64_t *lost_callers;  /* for each module */
	struct pair_map answers; /* by the grandparent and the leaf's function: a location plus one, or 0 */
	struct intern_table direct_questions; /* many grandparents call one function */
	u32_vec direct_answers;
	struct caller_counts *counts;
	u64_vec suspects, destinations;
	VEC(struct candidate) candidates;
};

/*
 * Behind an indirect call, the missing function is likely one that other stacks have shown there. The share of those
 * seen only once estimates how often it is one never seen (Good and Turing); where that is high, none is suspected.
 */
static void suspect_seen_callees(struct recovery *r, const struct spot *grandparent)
{
	uint64_t total = 0, seen_once = 0;
	r->suspects.count = 0;
	for (uint32_t next = grandparent->first_callee; next; next = r->evidence.callees.items[next - 1].next) {
		const struct seen_callee *callee = &r->evidence.callees.items[next - 1];
		vec_push(&r->suspects, callee->entry);
		total += callee->samples;
		seen_once += callee->samples == 1;
	}
	if (r->suspects.count > 1 && seen_once * 100 > total * (100 - DECISIVE_PERCENT))
		r->suspects.count = 0;
}

/* NULL stands for any indirect call. */
static bool reaches(struct recovery *r, struct calls *calls, uint64_t target, const struct spot *leaf)
{
	if (target == UNKNOWN_TARGET || !leaf)
		return target == UNKNOWN_TARGET && !leaf;
	struct calls *leaf_calls = &r->evidence.calls[leaf->module];
	if (leaf_calls != calls)
		target = functions_follow_stub(&calls->functions, target, &leaf_calls->functions);
	if (target == leaf->entry || !target)
		return target;
	calls_destinations(leaf_calls, target, &r->destinations);
	return u64_vec_has(&r->destinations, leaf->entry);
}

/* Outside Go, a callee without a frame pointer may have called the leaf itself, and be missing too. */
static bool may_hide_callers(struct recovery *r, struct calls *calls)
{
	vec_each (suspect, &r->suspects) {
		struct function_body body = calls_body(calls, *suspect);
		for (size_t i = 0; i < body.call_count; i++) {
			struct function_body callee = calls_body(calls, body.calls[i].target);
			if (callee.call_count && !callee.sets_frame_pointer)
				return true;
		}
	}
	return false;
}

/* The suspects' calls to `leaf`, or their indirect calls. The missing function had its frame up when it called. */
static void find_candidates(struct recovery *r, struct calls *calls, const struct spot *leaf)
{
	r->candidates.count = 0;
	vec_each (suspect, &r->suspects) {
		struct function_body body = calls_body(calls, *suspect);
		for (size_t i = 0; i < body.call_count; i++)
			if (body.calls[i].has_frame && reaches(r, calls, body.calls[i].target, leaf))
				vec_push(&r->candidates, (struct candidate){body.calls[i].return_address, *suspect, 0});
	}
}

/* The one that has nearly all the votes, if there are enough. `total` is set to their number. */
static const struct candidate *count_votes(const struct recovery *r, uint64_t *total)
{
	const struct candidate *best = NULL;
	*total = 0;
	vec_each (candidate, &r->candidates) {
		*total += candidate->votes;
		best = !best || candidate->votes > best->votes ? candidate : best;
	}
	return best && best->votes >= ENOUGH_SAMPLES && best->votes * 100 >= *total * DECISIVE_PERCENT ? best : NULL;
}

/*
 * The best witnesses are the samples in which the leaf did have its frame. Samples near a site show only that it runs,
 * which says nothing of where an indirect call goes.
 */
static const struct candidate *decisive_candidate(struct recovery *r, uint32_t module, uint64_t leaf, bool is_direct)
{
	uint64_t total;
	vec_each (candidate, &r->candidates)
		candidate->votes = evidence_calls_seen(&r->evidence, module, candidate->return_address, leaf);
	const struct candidate *best = count_votes(r, &total);
	if (total >= ENOUGH_SAMPLES || !is_direct)
		return best;
	vec_each (candidate, &r->candidates)
		candidate->votes +=
			evidence_samples_near(&r->evidence, module, candidate->return_address, NEARBY_BYTES);
	return count_votes(r, &total);
}

static uint32_t site_location(struct recovery *r, uint32_t module, const struct candidate *site)
{
	uint64_t offset = binary_code_offset(r->evidence.calls[module].functions.file, site->return_address - 1);
	return profile_add_location(r->profile, (struct location){.module = module, .offset = offset});
}

/* Candidates agree on their frames from the outermost in, up to a point. */
struct common_frames {
	struct source_frame frames[MAX_INLINE_DEPTH];
	size_t first, end;
	bool is_exact; /* they agree on all, lines too */
};

static void find_common_frames(const struct recovery *r, const struct go_table *go, struct common_frames *common)
{
	AUTO_FREE struct source_frame *other = xreallocarray(NULL, MAX_INLINE_DEPTH, sizeof *other);
	common->first = 0;
	common->end = go_table_frames(go, r->candidates.items[0].return_address - 1, common->frames, MAX_INLINE_DEPTH);
	common->is_exact = common->end;
	for (size_t c = 1; c < r->candidates.count && common->first < common->end; c++) {
		if (!common->is_exact && common->first + 1 == common->end &&
		    r->candidates.items[c].function == r->candidates.items[0].function)
			continue; /* only the function itself is left, and this one shares it */
		size_t theirs = go_table_frames(go, r->candidates.items[c].return_address - 1, other, MAX_INLINE_DEPTH);
		size_t ours = common->end;
		bool same_line = true;
		for (; same_line && ours > common->first && theirs &&
		       text_equal(common->frames[ours - 1].linkage_name, other[theirs - 1].linkage_name);
		     ours--, theirs--)
			same_line = common->frames[ours - 1].line == other[theirs - 1].line;
		common->is_exact &= same_line && !ours && !theirs;
		common->first = ours;
	}
}

/* It has no address, so that nobody later symbolizes it into a line. */
static uint32_t function_location(struct profile *profile, uint32_t module, const struct common_frames *common)
{
	VEC(struct line) lines = {0};
	for (size_t i = common->first; i < common->end; i++) {
		const struct source_frame *frame = &common->frames[i];
		struct function function = {.start_line = frame->start_line, .is_go_wrapper = frame->is_go_wrapper};
		function.name = function.system_name = profile_intern(profile, frame->linkage_name);
		function.filename = profile_intern(profile, frame->file);
		vec_push(&lines, (struct line){.function = profile_add_function(profile, function),
					       .line = lines.count ? frame->line : 0});
	}
	struct location location = {
		.module = module, .offset = NO_OFFSET, .lines = profile_add_lines(profile, lines.items, lines.count)};
	vec_free(&lines);
	return profile_add_location(profile, location);
}

/* As function_location, from a symbol table. NO_ID unless all candidates lie in one function that has a name. */
static uint32_t symbol_location(struct recovery *r, uint32_t module)
{
	const struct symbol *symbol =
		symbol_table_find(&r->evidence.calls[module].functions.symbols, r->candidates.items[0].function);
	if (!symbol || vec_last(&r->candidates)->function != r->candidates.items[0].function)
		return NO_ID;
	AUTO_FREE char *demangled = r->should_demangle ? demangle(symbol->name) : NULL;
	struct function function = {.system_name = profile_intern(r->profile, symbol->name)};
	function.name = demangled ? profile_intern(r->profile, demangled) : function.system_name;
	struct line line = {.function = profile_add_function(r->profile, function)};
	return profile_add_location(
		r->profile, (struct location){NO_OFFSET, module, profile_add_lines(r->profile, &line, 1), false});
}

/* The location, in one of the suspects, that called the leaf; or NO_ID. */
static uint32_t find_site(struct recovery *r, uint32_t module, const struct spot *leaf_spot, bool knows_all_suspects)
{
	struct calls *calls = &r->evidence.calls[module];
	struct function_range leaf_range;
	bool is_local = leaf_spot->module == module;
	bool is_go = is_local && functions_find(&calls->functions, leaf_spot->entry, &leaf_range) && leaf_range.is_go;
	uint64_t leaf = is_local ? leaf_spot->entry : 0;
	find_candidates(r, calls, leaf_spot);
	bool is_direct = r->candidates.count;
	if (!is_direct && (is_go || (is_local && !may_hide_callers(r, calls))))
		find_candidates(r, calls, NULL);
	if (!r->candidates.count)
		return NO_ID;
	/* A lone site in a function that was merely seen there must also have been seen to run. */
	uint64_t lone = r->candidates.items[0].return_address;
	if (r->candidates.count == 1)
		return knows_all_suspects || evidence_calls_seen(&r->evidence, module, lone, leaf) ||
				       (is_direct && evidence_samples_near(&r->evidence, module, lone, NEARBY_BYTES) >=
							     ENOUGH_SAMPLES)
			       ? site_location(r, module, r->candidates.items)
			       : NO_ID;
	if (!is_go) {
		const struct candidate *site = decisive_candidate(r, module, leaf, is_direct);
		return site ? site_location(r, module, site) : knows_all_suspects ? symbol_location(r, module) : NO_ID;
	}
	AUTO_FREE struct common_frames *common = xmalloc(sizeof *common);
	find_common_frames(r, calls->functions.file->go, common);
	const struct candidate *site =
		common->is_exact ? r->candidates.items : decisive_candidate(r, module, leaf, is_direct);
	if (site)
		return site_location(r, module, site);
	/* Stacks leave wrappers out, so one would be no caller to show. */
	bool has_function = (knows_all_suspects || is_direct) && common->first < common->end &&
			    !common->frames[common->first].is_go_wrapper;
	return has_function ? function_location(r->profile, module, common) : NO_ID;
}

static uint32_t find_caller(struct recovery *r, const struct spot *leaf, const struct spot *grandparent)
{
	uint32_t module = grandparent->module;
	struct calls *calls = &r->evidence.calls[module];
	const struct call_site *call = calls_site(calls, grandparent->entry, grandparent->address + 1);
	if (call && call->target != UNKNOWN_TARGET) {
		uint32_t id = intern(&r->direct_questions,
				     (const uint64_t[]){module, call->target, leaf->module, leaf->entry},
				     4 * sizeof(uint64_t));
		if (id >= r->direct_answers.count) {
			calls_destinations(calls, call->target, &r->suspects);
			vec_push(&r->direct_answers, find_site(r, module, leaf, true));
		}
		return r->direct_answers.items[id];
	}
	/* Every goroutine seems to be called from the top frame. */
	struct go_function function;
	if (!call &&
	    !(calls->functions.file->go &&
	      go_table_function(calls->functions.file->go, grandparent->entry, &function) && function.is_top_frame))
		return NO_ID;
	suspect_seen_callees(r, grandparent);
	return find_site(r, module, leaf, false);
}

/* Only Go's tables tell its wrappers, its calls that grow the stack, and the functions that switch stacks. */
static bool lacks_facts(const struct recovery *r, const struct spot *spot)
{
	return binary_code_lacks_go_tables(r->evidence.calls[spot->module].functions.file);
}

static uint32_t remembered_caller(struct recovery *r, uint32_t leaf, uint32_t grandparent)
{
	const struct spot *spots = r->evidence.spots;
	uint32_t function = r->evidence.function_of[leaf];
	if (r->evidence.function_of[grandparent] == NO_ID || lacks_facts(r, &spots[leaf]) ||
	    lacks_facts(r, &spots[grandparent]))
		return NO_ID;
	uint32_t answer = pair_map_get(&r->answers, grandparent, function);
	if (answer == NO_ID) {
		answer = find_caller(r, &spots[leaf], &spots[grandparent]) + 1;
		pair_map_put(&r->answers, grandparent, function, answer);
	}
	return answer - 1;
}

/* True if the stack may now equal another. One that gains a frame still differs from all others that were walked. */
static bool mend_stack(struct recovery *r, struct sample *sample)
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
	uint32_t caller =
		rest_count && fault == WALK_SKIPS_CALLER ? remembered_caller(r, sample->frames[leaf], *rest) : NO_ID;
	if (caller != NO_ID) {
		bool has_line = r->profile->locations.items[caller].offset != NO_OFFSET;
		*(has_line ? &r->counts->recovered : &r->counts->function_only) += sample->count;
		*profile_lengthen_sample(r->profile, sample, leaf + 1) = caller;
		return false;
	}
	r->lost_callers[r->evidence.spots[sample->frames[leaf]].module] += sample->count;
	if (rest_count) {
		r->counts->not_recovered += sample->count;
		sample->labels = labels_with_skipped_caller(r->profile, sample->labels);
	}
	return false;
}

static void mend_stacks(struct recovery *r, unsigned jobs)
{
	bool may_have_equals = false;
	vec_each (sample, &r->profile->samples) {
		profile_prefetch_frames(r->profile, sample);
		may_have_equals |= !sample->is_walked || mend_stack(r, sample);
		sample->is_walked = false;
	}
	if (may_have_equals)
		profile_join_samples(r->profile, jobs);
	else
		profile_drop_sample_index(r->profile);
}

/* Judges by functions from all over the binary that make calls. */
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

static void warn_of_missing_frame_pointers(struct recovery *r, struct warnings *warnings)
{
	enum { ENOUGH_TO_JUDGE = 10 };
	for (size_t i = 0; i < r->evidence.module_count; i++) {
		const leaf_totals *leaves = &r->evidence.leaves[i];
		struct calls *calls = &r->evidence.calls[i];
		const struct module *module = &r->profile->modules.items[i];
		if (module->is_program && r->lost_callers[i] >= ENOUGH_TO_JUDGE &&
		    r->lost_callers[i] * 2 > vec_last(leaves)->samples && !calls->functions.file->has_go_code &&
		    lacks_frame_pointers(calls))
			warning_add(
				warnings,
				"%s was evidently built without frame pointers, so its callers are missing or wrong; "
				"build with -fno-omit-frame-pointer, or record with `--call-graph dwarf`",
				profile_text(r->profile, module->path));
	}
}

void callers_recover(struct profile *profile, struct code_files *files, struct caller_counts *counts,
		     struct warnings *warnings)
{
	struct recovery r = {
		.profile = profile, .counts = counts, .should_demangle = !files->search.options->no_demangle};
	if (!evidence_gather(&r.evidence, profile, files))
		return;
	r.lost_callers = xcalloc(profile->modules.count, sizeof *r.lost_callers);
	mend_stacks(&r, files->search.options->jobs);
	warn_of_missing_frame_pointers(&r, warnings);
	free(r.lost_callers);
	evidence_deinit(&r.evidence);
	pair_map_deinit(&r.answers);
	intern_table_deinit(&r.direct_questions);
	vec_free(&r.direct_answers);
	vec_free(&r.suspects);
	vec_free(&r.destinations);
	vec_free(&r.candidates);
}
