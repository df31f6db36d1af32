/*
 * A function that the build lacks may have been renamed. A candidate is a function that the profile does not know and
 * whose lines align with the old ones, and it needs two of three signs:
 *
 *  - a caller of the old function calls it;
 *  - it lies in the same file, between the functions that were the old one's neighbours;
 *  - enough of the old body was seen for the alignment to be no accident.
 *
 * Without the third, any cold neighbour would do, so it must also make no call that the profile would have seen.
 *
 * Go numbers closures in order, so a new one takes the name of the next. Each closure is therefore compared with its
 * siblings, even if its name is still there. Either way a candidate is taken only if it has no close rival.
 */
#include "pgo/fit/renames.h"

#include "pgo/fit/names.h"

enum { TELLING_LINES = 5, SIGN_POINTS = 8, LEAD = 8, ROUNDS = 2, MAX_CANDIDATES = 256 };

/* A function that is in both builds. */
struct landmark {
	uint64_t place; /* its old start line, below its file */
	int64_t new_start;
};

struct rename_search {
	struct comparison *c;
	uint32_t *counterparts;
	u64_vec by_file; /* the build's functions, each below its file */
	u64_vec callers; /* the profile's functions, each below the name of a callee */
	VEC(struct landmark) landmarks;
};

struct ranking {
	uint32_t best;
	int64_t points, rival_points;
	unsigned tried;
};

static const struct listed_function *old_at(const struct rename_search *s, uint32_t function)
{
	return &s->c->old->functions.items[function];
}

static const struct listed_function *new_at(const struct rename_search *s, uint32_t function)
{
	return &s->c->build->functions.items[function];
}

/* The index of the first pair with `key` in its upper half, or of a later key. */
static size_t first_with(const u64_vec *pairs, uint32_t key)
{
	return key ? vec_count_up_to(pairs, ((uint64_t)key << 32) - 1) : 0;
}

static bool has_key(const u64_vec *pairs, size_t i, uint32_t key)
{
	return i < pairs->count && pairs->items[i] >> 32 == key;
}

static bool is_copy(const struct rename_search *s, uint32_t candidate)
{
	return s->c->is_go && go_is_closure_copy(s->c->build, call_table_name(s->c->build, candidate));
}

/* The copies of one closure are no rivals, and the closure itself stands for them. */
static void rank(const struct rename_search *s, struct ranking *ranking, uint32_t candidate, int64_t points)
{
	const struct listed_function *best = ranking->best == NO_ID ? NULL : new_at(s, ranking->best);
	if (best && best->file == new_at(s, candidate)->file && best->start_line == new_at(s, candidate)->start_line &&
	    (candidate == ranking->best || is_copy(s, candidate) || is_copy(s, ranking->best))) {
		ranking->best = is_copy(s, candidate) ? ranking->best : candidate;
		ranking->points = MAX(ranking->points, points);
		return;
	}
	ranking->rival_points = MAX(ranking->rival_points, MIN(ranking->points, points));
	if (points > ranking->points)
		ranking->best = candidate;
	ranking->points = MAX(ranking->points, points);
}

static uint32_t clear_winner(const struct ranking *ranking)
{
	bool leads = !ranking->rival_points || ranking->points - ranking->rival_points >= LEAD;
	return leads && ranking->tried <= MAX_CANDIDATES ? ranking->best : NO_ID;
}

/* Whether a line that was seen to call nothing has come to lie on a call, other than one that hardly ever runs. */
static bool adds_calls(const struct rename_search *s, uint32_t candidate, const struct alignment *alignment)
{
	struct pair_map quiet_lines = {0};
	vec_each (line, &alignment->lines)
		if (!line->has_calls)
			pair_map_put(&quiet_lines, 0, (uint32_t)(line->offset + line->shift), 0);
	bool adds = false;
	vec_each (site, &new_at(s, candidate)->sites)
		adds |= site->kind == SITE_CALL && pair_map_get(&quiet_lines, 0, (uint32_t)site->offset) != NO_ID &&
			!go_is_rare_call(interned_text(s->c->build->names, site->value));
	pair_map_deinit(&quiet_lines);
	return adds;
}

static bool is_called_in_its_place(const struct rename_search *s, uint32_t old, uint32_t candidate)
{
	uint32_t name = old_at(s, old)->name;
	struct site call = {ANY_OFFSET, SITE_CALL, new_at(s, candidate)->name};
	for (size_t i = first_with(&s->callers, name); has_key(&s->callers, i, name); i++) {
		uint32_t caller = s->counterparts[(uint32_t)s->callers.items[i]];
		if (caller != NO_ID && call_table_has(s->c->build, caller, call))
			return true;
	}
	return false;
}

struct line_range {
	int64_t low, high;
};

static uint64_t place_of(const struct listed_function *function)
{
	return (uint64_t)function->file << 32 | (uint32_t)MIN(MAX(function->start_line, 1), INT32_MAX);
}

static void list_landmarks(struct rename_search *s)
{
	s->landmarks.count = 0;
	for (uint32_t i = 0; i < s->c->old->functions.count; i++)
		if (s->counterparts[i] != NO_ID)
			vec_push(&s->landmarks,
				 (struct landmark){place_of(old_at(s, i)), new_at(s, s->counterparts[i])->start_line});
	vec_sort_by_key(&s->landmarks);
}

/* Where in the new file the function would start, going by its nearest neighbours that are still there. */
static struct line_range expected_start(const struct rename_search *s, uint32_t old)
{
	const struct landmark *marks = s->landmarks.items;
	uint64_t place = place_of(old_at(s, old));
	size_t before = vec_count_up_to(&s->landmarks, place - 1), after = vec_count_up_to(&s->landmarks, place);
	struct line_range range = {0, INT64_MAX};
	if (!marks)
		return range;
	if (before && marks[before - 1].place >> 32 == place >> 32)
		range.low = marks[before - 1].new_start;
	if (after < s->landmarks.count && marks[after].place >> 32 == place >> 32)
		range.high = marks[after].new_start;
	return range;
}

static bool could_be_renamed_to(const struct rename_search *s, uint32_t old, uint32_t candidate)
{
	const char *name = call_table_name(s->c->old, old), *new_name = call_table_name(s->c->build, candidate);
	if (call_table_find(s->c->old, new_at(s, candidate)->name) != NO_ID)
		return false;
	return !s->c->is_go ||
	       (go_is_closure(name) == go_is_closure(new_name) && go_have_same_type_arguments(name, new_name));
}

static void try_candidate(const struct rename_search *s, uint32_t old, uint32_t candidate, struct line_range range,
			  struct ranking *ranking)
{
	if (candidate == NO_ID || !could_be_renamed_to(s, old, candidate))
		return;
	const struct listed_function *function = new_at(s, candidate);
	int signs = is_called_in_its_place(s, old, candidate) + (function->file == old_at(s, old)->file &&
								 function->start_line >= range.low &&
								 function->start_line <= range.high);
	if (!signs || ++ranking->tried > MAX_CANDIDATES)
		return;
	struct alignment alignment = align_function(s->c, old, candidate);
	bool is_telling = alignment.direct_calls || alignment.lines.count >= TELLING_LINES;
	if (signs + is_telling >= 2 && alignment_is_good(&alignment) &&
	    (is_telling || !adds_calls(s, candidate, &alignment)))
		rank(s, ranking, candidate, alignment.score + (int64_t)signs * SIGN_POINTS);
	vec_free(&alignment.lines);
}

static uint32_t find_renamed(const struct rename_search *s, uint32_t old)
{
	struct ranking ranking = {.best = NO_ID};
	struct line_range range = expected_start(s, old);
	uint32_t file = old_at(s, old)->file, name = old_at(s, old)->name;
	for (size_t i = first_with(&s->by_file, file); has_key(&s->by_file, i, file); i++)
		try_candidate(s, old, (uint32_t)s->by_file.items[i], range, &ranking);
	struct pair_map seen = {0};
	for (size_t i = first_with(&s->callers, name); has_key(&s->callers, i, name); i++) {
		uint32_t caller = s->counterparts[(uint32_t)s->callers.items[i]];
		for (size_t j = 0; caller != NO_ID && j < new_at(s, caller)->sites.count; j++) {
			const struct site *site = &new_at(s, caller)->sites.items[j];
			uint32_t callee = site->kind == SITE_CALL ? call_table_find(s->c->build, site->value) : NO_ID;
			if (callee == NO_ID || new_at(s, callee)->file == file ||
			    pair_map_get(&seen, callee, 0) != NO_ID)
				continue;
			pair_map_put(&seen, callee, 0, 0);
			try_candidate(s, old, callee, range, &ranking);
		}
	}
	pair_map_deinit(&seen);
	return clear_winner(&ranking);
}

/* NO_ID unless one sibling, which may be the closure's namesake, clearly fits best. */
static uint32_t find_renumbered(const struct rename_search *s, uint32_t old)
{
	struct ranking ranking = {.best = NO_ID};
	uint32_t file = old_at(s, old)->file;
	const char *name = call_table_name(s->c->old, old);
	for (size_t i = first_with(&s->by_file, file); has_key(&s->by_file, i, file); i++) {
		uint32_t sibling = (uint32_t)s->by_file.items[i];
		if (!go_are_sibling_closures(name, call_table_name(s->c->build, sibling)) ||
		    ++ranking.tried > MAX_CANDIDATES)
			continue;
		struct alignment alignment = align_function(s->c, old, sibling);
		if (alignment_is_good(&alignment))
			rank(s, &ranking, sibling, alignment.score);
		vec_free(&alignment.lines);
	}
	return clear_winner(&ranking);
}

static uint32_t find_new_counterpart(const struct rename_search *s, uint32_t old)
{
	const char *name = call_table_name(s->c->old, old);
	if (s->c->is_go && (go_is_closure_copy(s->c->build, name) || go_is_closure_copy(s->c->old, name)))
		return NO_ID;
	uint32_t found = s->c->is_go && go_is_closure(name) ? find_renumbered(s, old) : NO_ID;
	return found == NO_ID && s->counterparts[old] == NO_ID ? find_renamed(s, old) : found;
}

/* A round sees only what the one before has found, so the order of functions does not matter. */
static void search_once(struct rename_search *s)
{
	size_t count = s->c->old->functions.count;
	AUTO_FREE uint32_t *found = xcalloc(count, sizeof *found);
	struct pair_map claims = {0}; /* from a function of the build to the old name, or to `contested` */
	const uint32_t contested = NO_ID - 1;
	list_landmarks(s);
	for (uint32_t i = 0; i < count; i++) {
		found[i] = find_new_counterpart(s, i);
		if (found[i] == NO_ID)
			continue;
		uint32_t name = old_at(s, i)->name, claim = pair_map_get(&claims, found[i], 0);
		pair_map_put(&claims, found[i], 0, claim == NO_ID || claim == name ? name : contested);
	}
	for (uint32_t i = 0; i < count; i++) {
		if (found[i] == NO_ID || pair_map_get(&claims, found[i], 0) == contested)
			continue;
		s->counterparts[i] = found[i];
		/* Where only copies of a closure are left, the compiler still knows it by its own name. */
		if (!is_copy(s, found[i]))
			pair_map_put(&s->c->new_names, old_at(s, i)->name, 0, new_at(s, found[i])->name);
	}
	pair_map_deinit(&claims);
}

uint32_t *find_counterparts(struct comparison *c)
{
	struct rename_search s = {.c = c, .counterparts = xcalloc(c->old->functions.count, sizeof *s.counterparts)};
	for (uint32_t i = 0; i < c->build->functions.count; i++)
		vec_push(&s.by_file, (uint64_t)new_at(&s, i)->file << 32 | i);
	for (uint32_t i = 0; i < c->old->functions.count; i++) {
		s.counterparts[i] = call_table_find(c->build, old_at(&s, i)->name);
		vec_each (site, &old_at(&s, i)->sites)
			if (site->kind == SITE_CALL)
				vec_push(&s.callers, (uint64_t)site->value << 32 | i);
	}
	vec_sort_by_key(&s.by_file);
	vec_sort_by_key(&s.callers);
	for (int round = 0; round < ROUNDS; round++)
		search_once(&s);
	vec_free(&s.by_file);
	vec_free(&s.callers);
	vec_free(&s.landmarks);
	return s.counterparts;
}
