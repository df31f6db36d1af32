#include "unwind/caller_search.h"

#include "profile/samples.h"

/* One of several sites is taken only if it has nearly all of enough evidence. */
enum { NEARBY_BYTES = 32, DECISIVE_PERCENT = 90, ENOUGH_SAMPLES = 4 };

struct candidate_site {
	uint64_t return_address, function, votes;
};

/*
 * Behind an indirect call, the missing function is likely one that other stacks have shown there. The share of those
 * seen only once estimates how often it is one never seen (Good and Turing); where that is high, there are no
 * candidates.
 */
static void use_seen_callees(struct caller_search *search, const struct resolved_location *grandparent)
{
	uint64_t total = 0, seen_once = 0;
	search->functions.count = 0;
	for (uint32_t next = grandparent->first_callee; next; next = search->evidence->callees.items[next - 1].next) {
		const struct seen_callee *callee = &search->evidence->callees.items[next - 1];
		vec_push(&search->functions, callee->entry);
		total += callee->samples;
		seen_once += callee->samples == 1;
	}
	if (search->functions.count > 1 && seen_once * 100 > total * (100 - DECISIVE_PERCENT))
		search->functions.count = 0;
}

/* Whether a call to `target` can end up in the leaf. With no `leaf`, whether the call is indirect. */
static bool reaches(struct caller_search *search, struct calls *calls, uint64_t target,
		    const struct resolved_location *leaf)
{
	if (target == UNKNOWN_TARGET || !leaf)
		return target == UNKNOWN_TARGET && !leaf;
	struct calls *leaf_calls = &search->evidence->calls[leaf->module];
	if (leaf_calls != calls)
		target = functions_follow_stub(&calls->functions, target, &leaf_calls->functions);
	if (target == leaf->entry || !target)
		return target;
	calls_destinations(leaf_calls, target, &search->destinations);
	return u64_vec_has(&search->destinations, leaf->entry);
}

/* Outside Go, a callee without a frame pointer may have called the leaf itself, and be missing too. */
static bool may_hide_callers(struct caller_search *search, struct calls *calls)
{
	vec_each (function, &search->functions) {
		struct function_body body = calls_body(calls, *function);
		for (size_t i = 0; i < body.call_count; i++) {
			struct function_body callee = calls_body(calls, body.calls[i].target);
			if (callee.call_count && !callee.sets_frame_pointer)
				return true;
		}
	}
	return false;
}

static void add_callees(struct calls *calls, uint64_t target, u64_vec *callees, u64_vec *scratch)
{
	calls_destinations(calls, target, scratch);
	vec_each (entry, scratch)
		if (*entry != UNKNOWN_TARGET && !u64_vec_has(callees, *entry))
			vec_push(callees, *entry);
}

/*
 * Whether the candidates also reach the leaf through functions that call without a frame, which leaves the same stack.
 * Much 32-bit Windows code mixes both kinds. With too many to look at, they may.
 */
static bool has_frameless_rival(struct caller_search *search, struct calls *calls, const struct resolved_location *leaf)
{
	enum { MAX_CALLEES = 1024 };
	u64_vec callees = {0};
	vec_each (function, &search->functions) {
		struct function_body body = calls_body(calls, *function);
		for (size_t i = 0; i < body.call_count && callees.count < MAX_CALLEES; i++)
			add_callees(calls, body.calls[i].target, &callees, &search->destinations);
	}
	bool has_rival = false;
	for (size_t next = 0; next < callees.count && !has_rival; next++) {
		bool is_leaf = calls == &search->evidence->calls[leaf->module] && callees.items[next] == leaf->entry;
		struct function_body body = calls_body(calls, callees.items[next]);
		for (size_t i = 0; i < body.call_count && !is_leaf && !has_rival; i++) {
			if (body.calls[i].has_frame)
				continue;
			has_rival = callees.count >= MAX_CALLEES || reaches(search, calls, body.calls[i].target, leaf);
			add_callees(calls, body.calls[i].target, &callees, &search->destinations);
		}
	}
	vec_free(&callees);
	return has_rival;
}

/* The candidates' calls to `leaf`, or their indirect calls. The missing function had its frame up when it called. */
static void find_candidates(struct caller_search *search, struct calls *calls, const struct resolved_location *leaf)
{
	search->sites.count = 0;
	vec_each (function, &search->functions) {
		struct function_body body = calls_body(calls, *function);
		for (size_t i = 0; i < body.call_count; i++)
			if (body.calls[i].has_frame && reaches(search, calls, body.calls[i].target, leaf))
				vec_push(&search->sites,
					 (struct candidate_site){body.calls[i].return_address, *function, 0});
	}
}

/* The one that has nearly all the votes, if there are enough. `total` is set to their number. */
static const struct candidate_site *count_votes(const struct caller_search *search, uint64_t *total)
{
	const struct candidate_site *best = NULL;
	*total = 0;
	vec_each (candidate, &search->sites) {
		*total += candidate->votes;
		best = !best || candidate->votes > best->votes ? candidate : best;
	}
	return best && best->votes >= ENOUGH_SAMPLES && best->votes * 100 >= *total * DECISIVE_PERCENT ? best : NULL;
}

/*
 * The best evidence is the samples in which the leaf did have its frame. Samples near a site show only that it runs,
 * which says nothing of where an indirect call goes.
 */
static const struct candidate_site *decisive_candidate(struct caller_search *search, uint32_t module, uint64_t leaf,
						       bool is_direct)
{
	uint64_t total;
	vec_each (candidate, &search->sites)
		candidate->votes = evidence_calls_seen(search->evidence, module, candidate->return_address, leaf);
	const struct candidate_site *best = count_votes(search, &total);
	if (total >= ENOUGH_SAMPLES || !is_direct)
		return best;
	vec_each (candidate, &search->sites)
		candidate->votes +=
			evidence_samples_near(search->evidence, module, candidate->return_address, NEARBY_BYTES);
	return count_votes(search, &total);
}

static uint32_t site_location(struct caller_search *search, uint32_t module, const struct candidate_site *site)
{
	uint64_t offset = binary_code_offset(search->evidence->calls[module].functions.file, site->return_address - 1);
	return profile_add_location(search->profile, (struct location){.module = module, .offset = offset});
}

/* The inline frames that all candidate sites share, counted from the outermost. */
struct common_frames {
	struct source_frame frames[MAX_INLINE_DEPTH];
	size_t first, end;
	bool is_exact; /* they agree on all, lines too */
};

static void find_common_frames(const struct caller_search *search, const struct go_table *go,
			       struct common_frames *common)
{
	AUTO_FREE struct source_frame *other = xreallocarray(NULL, MAX_INLINE_DEPTH, sizeof *other);
	common->first = 0;
	common->end = go_table_frames(go, search->sites.items[0].return_address - 1, common->frames, MAX_INLINE_DEPTH);
	common->is_exact = common->end;
	for (size_t c = 1; c < search->sites.count && common->first < common->end; c++) {
		if (!common->is_exact && common->first + 1 == common->end &&
		    search->sites.items[c].function == search->sites.items[0].function)
			continue; /* only the function itself is left, and this one shares it */
		size_t theirs = go_table_frames(go, search->sites.items[c].return_address - 1, other, MAX_INLINE_DEPTH);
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

static bool find_names(const struct functions *functions, uint64_t entry, struct pdb_frame *names)
{
	if (functions->x86)
		return x86_functions_name(functions->x86, entry, names);
	const struct symbol *symbol = symbol_table_find(&functions->symbols, entry);
	*names = (struct pdb_frame){.linker_name = symbol ? symbol->name : NULL};
	return symbol;
}

/* As function_location, from a symbol table. NO_ID unless all candidate sites lie in one function that has a name. */
static uint32_t symbol_location(struct caller_search *search, uint32_t module)
{
	uint64_t entry = search->sites.items[0].function;
	struct pdb_frame names;
	if (vec_last(&search->sites)->function != entry ||
	    !find_names(&search->evidence->calls[module].functions, entry, &names))
		return NO_ID;
	const char *system_name = names.linker_name ? names.linker_name : names.name;
	AUTO_FREE char *demangled = search->demangle && !names.name ? search->demangle(system_name) : NULL;
	const char *shown = names.name ? names.name : demangled;
	struct function function = {.system_name = profile_intern(search->profile, system_name)};
	function.name = shown ? profile_intern(search->profile, shown) : function.system_name;
	struct line line = {.function = profile_add_function(search->profile, function)};
	return profile_add_location(
		search->profile,
		(struct location){NO_OFFSET, module, profile_add_lines(search->profile, &line, 1), false});
}

struct site_query {
	uint32_t module;
	uint64_t leaf_entry; /* 0 if the leaf is in another module */
	bool is_exhaustive;  /* the missing function is sure to be among the candidates */
	bool is_direct;      /* the candidate sites are direct calls that reach the leaf */
};

/* If the missing function may be none of the candidates, their only site must also have been seen to run. */
static bool trusts_only_site(const struct caller_search *search, const struct site_query *query)
{
	uint64_t site = search->sites.items[0].return_address;
	if (query->is_exhaustive)
		return true;
	if (evidence_calls_seen(search->evidence, query->module, site, query->leaf_entry))
		return true;
	return query->is_direct &&
	       evidence_samples_near(search->evidence, query->module, site, NEARBY_BYTES) >= ENOUGH_SAMPLES;
}

static uint32_t choose_native_site(struct caller_search *search, const struct site_query *query)
{
	const struct candidate_site *site =
		decisive_candidate(search, query->module, query->leaf_entry, query->is_direct);
	if (site)
		return site_location(search, query->module, site);
	return query->is_exhaustive ? symbol_location(search, query->module) : NO_ID;
}

/* Go's tables give each site's lines. Sites on the same line need no choice, and others may share inline frames. */
static uint32_t choose_go_site(struct caller_search *search, const struct site_query *query)
{
	AUTO_FREE struct common_frames *common = xmalloc(sizeof *common);
	find_common_frames(search, search->evidence->calls[query->module].functions.file->go, common);
	if (common->is_exact)
		return site_location(search, query->module, search->sites.items);
	const struct candidate_site *site =
		decisive_candidate(search, query->module, query->leaf_entry, query->is_direct);
	if (site)
		return site_location(search, query->module, site);
	if (!query->is_exhaustive && !query->is_direct)
		return NO_ID;
	/* Wrappers are later removed from stacks, so recovering one would gain nothing. */
	if (common->first >= common->end || common->frames[common->first].is_go_wrapper)
		return NO_ID;
	return function_location(search->profile, query->module, common);
}

/* The location, in one of the candidate functions, that called the leaf; or NO_ID. */
static uint32_t find_site(struct caller_search *search, uint32_t module, const struct resolved_location *leaf,
			  bool is_exhaustive)
{
	struct calls *calls = &search->evidence->calls[module];
	struct function_range range;
	bool is_local = leaf->module == module;
	bool is_go = is_local && functions_find(&calls->functions, leaf->entry, &range) && range.is_go;
	find_candidates(search, calls, leaf);
	struct site_query query = {module, is_local ? leaf->entry : 0, is_exhaustive, .is_direct = search->sites.count};
	bool tries_indirect_calls = !query.is_direct && is_local && (is_go || !may_hide_callers(search, calls));
	if (tries_indirect_calls)
		find_candidates(search, calls, NULL);
	if (!search->sites.count || (calls->functions.x86 && has_frameless_rival(search, calls, leaf)))
		return NO_ID;
	/* In such an image, an indirect call often leads to code without a frame, and that to the leaf. */
	query.is_exhaustive &= query.is_direct || !calls->functions.x86;
	if (search->sites.count == 1)
		return trusts_only_site(search, &query) ? site_location(search, module, search->sites.items) : NO_ID;
	return is_go ? choose_go_site(search, &query) : choose_native_site(search, &query);
}

/* Every goroutine seems to be called from Go's top frame, though no call instruction is there. */
static bool is_go_top_frame(const struct calls *calls, uint64_t entry)
{
	const struct go_table *go = calls->functions.file->go;
	struct go_function function;
	return go && go_table_function(go, entry, &function) && function.is_top_frame;
}

/* Whether one candidate calls the leaf directly, while another that does not may reach it through a pointer. */
static bool has_indirect_rival(struct caller_search *search, struct calls *calls, const struct resolved_location *leaf)
{
	bool has_direct = false, has_rival = false;
	vec_each (function, &search->functions) {
		struct function_body body = calls_body(calls, *function);
		bool is_direct = false, is_indirect = false;
		for (size_t i = 0; i < body.call_count; i++) {
			is_direct |= reaches(search, calls, body.calls[i].target, leaf);
			is_indirect |= body.calls[i].target == UNKNOWN_TARGET;
		}
		has_direct |= is_direct;
		has_rival |= is_indirect && !is_direct;
	}
	return has_direct && has_rival;
}

/* False if Go's runtime does not limit the candidates there, or other stacks contradict it. */
static bool use_known_callees(struct caller_search *search, const struct resolved_location *leaf,
			      const struct resolved_location *grandparent)
{
	struct calls *calls = &search->evidence->calls[grandparent->module];
	const u64_vec *known = go_callees_at(&search->go_callees, calls->functions.file, grandparent->address);
	if (!known || leaf->module != grandparent->module)
		return false;
	use_seen_callees(search, grandparent);
	vec_each (seen, &search->functions)
		if (!u64_vec_has(known, *seen))
			return false;
	search->functions.count = 0;
	vec_each (entry, known)
		vec_push(&search->functions, *entry);
	return !has_indirect_rival(search, calls, leaf);
}

static uint32_t find_behind_indirect_call(struct caller_search *search, const struct resolved_location *leaf,
					  const struct resolved_location *grandparent)
{
	uint32_t module = grandparent->module;
	bool is_exhaustive = use_known_callees(search, leaf, grandparent);
	if (!is_exhaustive)
		use_seen_callees(search, grandparent);
	uint32_t site = find_site(search, module, leaf, is_exhaustive);
	if (site != NO_ID || leaf->module != module)
		return site;
	uint64_t sole_caller = sole_callers_find(&search->sole_callers, search->evidence, leaf);
	if (!sole_caller)
		return NO_ID;
	search->functions.count = 0;
	vec_push(&search->functions, sole_caller);
	/* What looked like a call may have been a part of another instruction. */
	find_candidates(search, &search->evidence->calls[module], leaf);
	return search->sites.count ? find_site(search, module, leaf, true) : NO_ID;
}

static uint32_t find_caller(struct caller_search *search, const struct resolved_location *leaf,
			    const struct resolved_location *grandparent)
{
	uint32_t module = grandparent->module;
	struct calls *calls = &search->evidence->calls[module];
	const struct call_site *call = calls_site(calls, grandparent->entry, grandparent->address + 1);
	if (call && call->target != UNKNOWN_TARGET) {
		uint32_t id = intern(&search->direct_questions,
				     (const uint64_t[]){module, call->target, leaf->module, leaf->entry},
				     4 * sizeof(uint64_t));
		if (id >= search->direct_answers.count) {
			calls_destinations(calls, call->target, &search->functions);
			vec_push(&search->direct_answers, find_site(search, module, leaf, true));
		}
		return search->direct_answers.items[id];
	}
	if (!call && !is_go_top_frame(calls, grandparent->entry))
		return NO_ID;
	return find_behind_indirect_call(search, leaf, grandparent);
}

/* Only Go's tables tell its wrappers, its calls that grow the stack, and the functions that switch stacks. */
static bool lacks_go_tables(const struct caller_search *search, const struct resolved_location *resolved)
{
	return binary_code_lacks_go_tables(search->evidence->calls[resolved->module].functions.file);
}

uint32_t caller_search_find(struct caller_search *search, uint32_t leaf, uint32_t grandparent)
{
	const struct resolved_location *locations = search->evidence->locations;
	uint32_t function = search->evidence->function_of[leaf];
	if (search->evidence->function_of[grandparent] == NO_ID || lacks_go_tables(search, &locations[leaf]) ||
	    lacks_go_tables(search, &locations[grandparent]))
		return NO_ID;
	uint32_t answer = pair_map_get(&search->answers, grandparent, function);
	if (answer == NO_ID) {
		answer = find_caller(search, &locations[leaf], &locations[grandparent]) + 1;
		pair_map_put(&search->answers, grandparent, function, answer);
	}
	return answer - 1;
}

void caller_search_deinit(struct caller_search *search)
{
	pair_map_deinit(&search->answers);
	intern_table_deinit(&search->direct_questions);
	vec_free(&search->direct_answers);
	vec_free(&search->functions);
	vec_free(&search->destinations);
	vec_free(&search->sites);
	go_callees_deinit(&search->go_callees);
	sole_callers_deinit(&search->sole_callers);
}
