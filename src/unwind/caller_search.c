#include "unwind/caller_search.h"

/* One of several sites is taken only if it has nearly all of enough evidence. */
enum { NEARBY_BYTES = 32, DECISIVE_PERCENT = 90, ENOUGH_SAMPLES = 4 };

struct candidate_site {
	uint64_t return_address, function, votes;
};

static const struct found_caller no_caller = {.kind = CALLER_NOT_FOUND};

static struct calls *calls_of(struct caller_search *search, uint32_t module)
{
	uint32_t index = pair_map_get(&search->calls_by_module, 0, module);
	if (index != NO_ID)
		return search->calls.items[index];
	struct calls *calls = xmalloc(sizeof *calls);
	*calls = (struct calls){&search->evidence->functions[module], .decoded = search->decoded};
	pair_map_put(&search->calls_by_module, 0, module, search->calls.count);
	vec_push(&search->calls, calls);
	return calls;
}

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

/* Whether the call can end up in the leaf. With no `leaf`, whether the call is indirect. */
static bool reaches(struct caller_search *search, const struct calls *calls, const struct call_site *call,
		    const struct resolved_location *leaf)
{
	uint64_t target = call->target;
	if (target == UNKNOWN_TARGET || !leaf)
		return target == UNKNOWN_TARGET && !leaf;
	const struct functions *library = &search->evidence->functions[leaf->module];
	if (library != calls->functions)
		target = functions_follow_stub(calls->functions, target, library);
	else if (call->is_final)
		return target == leaf->entry;
	if (target == leaf->entry || !target)
		return target;
	calls_destinations(calls_of(search, leaf->module), target, &search->destinations);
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
		bool is_leaf = calls == calls_of(search, leaf->module) && callees.items[next] == leaf->entry;
		struct function_body body = calls_body(calls, callees.items[next]);
		for (size_t i = 0; i < body.call_count && !is_leaf && !has_rival; i++) {
			if (body.calls[i].has_frame)
				continue;
			has_rival = callees.count >= MAX_CALLEES || reaches(search, calls, &body.calls[i], leaf);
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
			if (body.calls[i].has_frame && reaches(search, calls, &body.calls[i], leaf))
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

static struct found_caller caller_at(const struct candidate_site *site)
{
	return (struct found_caller){CALLER_AT_SITE, .address = site->return_address - 1};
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

static struct found_caller choose_native_site(struct caller_search *search, const struct site_query *query)
{
	const struct candidate_site *site =
		decisive_candidate(search, query->module, query->leaf_entry, query->is_direct);
	if (site)
		return caller_at(site);
	uint64_t entry = search->sites.items[0].function;
	if (!query->is_exhaustive || vec_last(&search->sites)->function != entry)
		return no_caller;
	return (struct found_caller){CALLER_IN_FUNCTION, .address = entry};
}

/* Go's tables give each site's lines. Sites on the same line need no choice, and others may share inline frames. */
static struct found_caller choose_go_site(struct caller_search *search, const struct site_query *query)
{
	AUTO_FREE struct common_frames *common = xmalloc(sizeof *common);
	find_common_frames(search, search->evidence->functions[query->module].file->go, common);
	if (common->is_exact)
		return caller_at(search->sites.items);
	const struct candidate_site *site =
		decisive_candidate(search, query->module, query->leaf_entry, query->is_direct);
	if (site)
		return caller_at(site);
	if (!query->is_exhaustive && !query->is_direct)
		return no_caller;
	/* Wrappers are later removed from stacks, so recovering one would gain nothing. */
	if (common->first >= common->end || common->frames[common->first].is_go_wrapper)
		return no_caller;
	return (struct found_caller){CALLER_IN_GO_FRAMES, (uint32_t)common->first,
				     search->sites.items[0].return_address - 1};
}

/* The place, in one of the candidate functions, that called the leaf. */
static struct found_caller find_site(struct caller_search *search, uint32_t module,
				     const struct resolved_location *leaf, bool is_exhaustive)
{
	struct calls *calls = calls_of(search, module);
	struct function_range range;
	bool is_local = leaf->module == module;
	bool is_go = is_local && functions_find(calls->functions, leaf->entry, &range) && range.is_go;
	find_candidates(search, calls, leaf);
	struct site_query query = {module, is_local ? leaf->entry : 0, is_exhaustive, .is_direct = search->sites.count};
	bool tries_indirect_calls = !query.is_direct && is_local && (is_go || !may_hide_callers(search, calls));
	if (tries_indirect_calls)
		find_candidates(search, calls, NULL);
	if (!search->sites.count || (calls->functions->x86 && has_frameless_rival(search, calls, leaf)))
		return no_caller;
	/* In such an image, an indirect call often leads to code without a frame, and that to the leaf. */
	query.is_exhaustive &= query.is_direct || !calls->functions->x86;
	if (search->sites.count == 1)
		return trusts_only_site(search, &query) ? caller_at(search->sites.items) : no_caller;
	return is_go ? choose_go_site(search, &query) : choose_native_site(search, &query);
}

/* Every goroutine seems to be called from Go's top frame, though no call instruction is there. */
static bool is_go_top_frame(const struct calls *calls, uint64_t entry)
{
	const struct go_table *go = calls->functions->file->go;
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
			is_direct |= reaches(search, calls, &body.calls[i], leaf);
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
	struct calls *calls = calls_of(search, grandparent->module);
	const u64_vec *known = go_callees_at(&search->go_callees, calls->functions->file, grandparent->address);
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

static struct found_caller find_behind_indirect_call(struct caller_search *search, const struct resolved_location *leaf,
						     const struct resolved_location *grandparent)
{
	uint32_t module = grandparent->module;
	bool is_exhaustive = use_known_callees(search, leaf, grandparent);
	if (!is_exhaustive)
		use_seen_callees(search, grandparent);
	struct found_caller site = find_site(search, module, leaf, is_exhaustive);
	if (site.kind != CALLER_NOT_FOUND || leaf->module != module)
		return site;
	uint64_t sole_caller = sole_callers_find(search->sole_callers, leaf);
	if (!sole_caller)
		return no_caller;
	search->functions.count = 0;
	vec_push(&search->functions, sole_caller);
	/* What looked like a call may have been a part of another instruction. */
	find_candidates(search, calls_of(search, module), leaf);
	return search->sites.count ? find_site(search, module, leaf, true) : no_caller;
}

static struct found_caller find_caller(struct caller_search *search, const struct resolved_location *leaf,
				       const struct resolved_location *grandparent)
{
	uint32_t module = grandparent->module;
	struct calls *calls = calls_of(search, module);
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
		return no_caller;
	return find_behind_indirect_call(search, leaf, grandparent);
}

/* Only Go's tables tell its wrappers, its calls that grow the stack, and the functions that switch stacks. */
static bool lacks_go_tables(const struct caller_search *search, const struct resolved_location *resolved)
{
	return binary_code_lacks_go_tables(search->evidence->functions[resolved->module].file);
}

struct found_caller caller_search_find(struct caller_search *search, uint32_t leaf, uint32_t grandparent)
{
	const struct resolved_location *locations = search->evidence->locations;
	if (lacks_go_tables(search, &locations[leaf]) || lacks_go_tables(search, &locations[grandparent]))
		return no_caller;
	return find_caller(search, &locations[leaf], &locations[grandparent]);
}

void caller_search_deinit(struct caller_search *search)
{
	vec_each (calls, &search->calls) {
		calls_deinit(*calls);
		free(*calls);
	}
	vec_free(&search->calls);
	pair_map_deinit(&search->calls_by_module);
	intern_table_deinit(&search->direct_questions);
	vec_free(&search->direct_answers);
	vec_free(&search->functions);
	vec_free(&search->destinations);
	vec_free(&search->sites);
	go_callees_deinit(&search->go_callees);
}
