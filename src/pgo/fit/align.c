/*
 * Edits move runs of lines, so each old line has a shift, and neighbours mostly share theirs. A line scores by what its
 * shift lands it on: the same callee, an indirect call, code in the same columns, or any code. A change of shift
 * between neighbours costs, and more so if it is large or reverses their order.
 *
 * One pass from each end, as in Viterbi's algorithm, gives for every line and shift the best total of any alignment
 * that includes it. A line is sure only if its best shift leads all others by a margin.
 */
#include "pgo/fit/align.h"

#include "pgo/fit/names.h"

enum {
	SCORE_CODE = 4,
	SCORE_COLUMNS = 8,
	SCORE_DIRECT = 16,
	SCORE_INDIRECT = 12,
	SCORE_MERGED = 10,
	SCORE_UNLIKELY_INDIRECT = 4, /* the function calls that callee directly elsewhere */
	COST_OF_CHANGE = 6,          /* and one for each bit of its size */
	COST_OF_REVERSAL = 16,
	MARGIN = 3,
	GOOD_PERCENT = 65,
};

/* The time is lines times shifts squared. */
enum { NEAR_SHIFTS = 12, MAX_SHIFTS = 128, MAX_LINES = 1 << 14, MAX_SITE_PAIRS = 1 << 26 };

struct aligner {
	const struct comparison *c;
	const struct site *sites;
	uint32_t function; /* in the build */
	struct alignment *result;
	int32_t shifts[MAX_SHIFTS]; /* the first is 0 */
	size_t shift_count;
};

uint32_t comparison_new_name(const struct comparison *c, uint32_t name)
{
	uint32_t renamed = pair_map_get(&c->new_names, name, 0);
	return renamed == NO_ID ? name : renamed;
}

enum call_match comparison_find_call(const struct comparison *c, uint32_t function, struct site call)
{
	call.value = comparison_new_name(c, call.value);
	if (call_table_has(c->build, function, call))
		return CALL_DIRECT;
	if (call_table_has(c->build, function, (struct site){UNKNOWN_OFFSET, SITE_CALL, call.value}))
		return CALL_MAY_BE_MERGED;
	bool is_written =
		call_table_has(c->build, function, (struct site){call.offset, SITE_INDIRECT, INDIRECT_WRITTEN});
	if (!is_written &&
	    !call_table_has(c->build, function, (struct site){call.offset, SITE_INDIRECT, INDIRECT_DEFERRED}))
		return CALL_ABSENT;
	/* The names of closures depend on inlining, so the build may have this one under another. */
	if (c->is_go && go_is_closure(interned_text(c->build->names, call.value)))
		return CALL_MAY_BE_INDIRECT;
	uint32_t callee = call_table_find(c->build, call.value);
	if (callee == NO_ID || !c->build->functions.items[callee].may_be_called_indirectly)
		return CALL_ABSENT;
	return is_written ? CALL_MAY_BE_INDIRECT : CALL_MAY_BE_DEFERRED;
}

static int call_score(const struct aligner *a, struct site call)
{
	enum call_match match = comparison_find_call(a->c, a->function, call);
	if (match == CALL_MAY_BE_MERGED)
		return SCORE_MERGED;
	if (match == CALL_MAY_BE_DEFERRED)
		return SCORE_UNLIKELY_INDIRECT;
	if (match != CALL_MAY_BE_INDIRECT)
		return match == CALL_DIRECT ? SCORE_DIRECT : 0;
	struct site anywhere = {ANY_OFFSET, SITE_CALL, comparison_new_name(a->c, call.value)};
	return call_table_has(a->c->build, a->function, anywhere) ? SCORE_UNLIKELY_INDIRECT : SCORE_INDIRECT;
}

struct line_match {
	int score, call_score;
	bool has_calls, has_columns;
	bool finds_code;
	bool has_known_callee; /* one that the build has, so that the call could be found */
};

static struct line_match match_line(const struct aligner *a, const struct aligned_line *line, int32_t shift)
{
	struct line_match match = {0};
	int64_t columns = 0, columns_found = 0;
	for (uint32_t i = line->first; i < line->end; i++) {
		struct site site = a->sites[i];
		site.offset += shift;
		if (site.kind == SITE_CALL) {
			int score = call_score(a, site);
			match.call_score = MAX(match.call_score, score);
			match.has_calls = true;
			match.has_known_callee |=
				score || call_table_find(a->c->build, comparison_new_name(a->c, site.value)) != NO_ID;
		} else if (site.kind == SITE_COLUMN) {
			columns++;
			columns_found += call_table_has(a->c->build, a->function, site);
		} else {
			match.finds_code = call_table_has(a->c->build, a->function, site);
		}
	}
	match.has_columns = columns;
	match.score = match.finds_code * SCORE_CODE + match.call_score +
		      (columns ? (int)(SCORE_COLUMNS * columns_found / columns) : 0);
	return match;
}

/* Returns whether every line is found in full where it was. */
static bool list_lines(struct aligner *a, size_t site_count)
{
	struct alignment *result = a->result;
	for (uint32_t i = 0; i < site_count; i++) {
		if (!i || a->sites[i].offset != a->sites[i - 1].offset)
			vec_push(&result->lines, (struct aligned_line){.offset = a->sites[i].offset, .first = i});
		vec_last(&result->lines)->end = i + 1;
	}
	bool is_unchanged = true;
	vec_each (line, &result->lines) {
		struct line_match match = match_line(a, line, 0);
		int full = SCORE_CODE + match.has_columns * SCORE_COLUMNS + match.has_known_callee * SCORE_INDIRECT;
		is_unchanged &= match.score >= full;
		result->best_possible += full;
		result->score += match.score;
	}
	return is_unchanged;
}

struct shift_votes {
	int32_t shift;
	uint32_t votes;
};

static int compare_votes(const void *a, const void *b)
{
	const struct shift_votes *left = a, *right = b;
	if (left->votes != right->votes)
		return COMPARE(right->votes, left->votes);
	return abs(left->shift) != abs(right->shift) ? COMPARE(abs(left->shift), abs(right->shift))
						     : COMPARE(left->shift, right->shift);
}

/* How strongly the two sites suggest being one. */
static uint32_t votes_for(const struct aligner *a, const struct site *old, const struct site *new)
{
	enum { CALL_VOTES = 8 };
	if (old->kind == SITE_COLUMN)
		return new->kind == SITE_COLUMN &&new->value == old->value;
	if (old->kind != SITE_CALL || new->kind < SITE_CALL)
		return 0;
	return new->kind == SITE_INDIRECT ? 1 : CALL_VOTES *(new->value == comparison_new_name(a->c, old->value));
}

/* All small shifts, and the larger ones that most sites suggest. */
static void choose_shifts(struct aligner *a, size_t site_count)
{
	a->shifts[a->shift_count++] = 0;
	for (int32_t shift = 1; shift <= NEAR_SHIFTS; shift++) {
		a->shifts[a->shift_count++] = shift;
		a->shifts[a->shift_count++] = -shift;
	}
	VEC(struct shift_votes) far = {0};
	struct pair_map index = {0};
	for (const struct site *old = a->sites; old < a->sites + site_count; old++) {
		vec_each (new, &a->c->build->functions.items[a->function].sites) {
			int32_t shift = new->offset - old->offset;
			uint32_t votes = abs(shift) > NEAR_SHIFTS ? votes_for(a, old, new) : 0;
			if (votes && pair_map_get(&index, 0, (uint32_t)shift) == NO_ID) {
				pair_map_put(&index, 0, (uint32_t)shift, far.count);
				vec_push(&far, (struct shift_votes){shift, 0});
			}
			if (votes)
				far.items[pair_map_get(&index, 0, (uint32_t)shift)].votes += votes;
		}
	}
	vec_sort(&far, compare_votes);
	for (size_t i = 0; i < far.count && a->shift_count < MAX_SHIFTS; i++)
		a->shifts[a->shift_count++] = far.items[i].shift;
	pair_map_deinit(&index);
	vec_free(&far);
}

/* For neighbours that were `gap` lines apart. */
static int change_cost(int32_t shift, int32_t next_shift, int32_t gap)
{
	int32_t change = next_shift - shift;
	if (!change)
		return 0;
	return COST_OF_CHANGE + (32 - __builtin_clz((unsigned)abs(change))) + (gap + change <= 0) * COST_OF_REVERSAL;
}

/* Fills `totals` with the best that the lines before each one can add, or those after it, given its shift. */
static void sweep(const struct aligner *a, const int *scores, int *totals, bool is_forward)
{
	const struct aligned_line *lines = a->result->lines.items;
	size_t count = a->result->lines.count, width = a->shift_count;
	for (size_t s = 0; is_forward && s < width; s++)
		totals[s] = -change_cost(0, a->shifts[s], MAX(lines[0].offset, 0) + 1);
	for (size_t step = 1; step < count; step++) {
		size_t i = is_forward ? step : count - 1 - step, from = is_forward ? i - 1 : i + 1;
		int32_t gap = abs(lines[i].offset - lines[from].offset);
		for (size_t s = 0; s < width; s++) {
			int best = totals[from * width + s] + scores[from * width + s];
			for (size_t t = 0; t < width; t++) {
				int total = totals[from * width + t] + scores[from * width + t];
				if (total - COST_OF_CHANGE <= best)
					continue;
				total -= change_cost(a->shifts[is_forward ? t : s], a->shifts[is_forward ? s : t], gap);
				best = MAX(best, total);
			}
			totals[i * width + s] = best;
		}
	}
}

static void find_shifts(struct aligner *a)
{
	struct alignment *result = a->result;
	size_t width = a->shift_count, cells = result->lines.count * width;
	AUTO_FREE int *scores = xcalloc(3 * cells, sizeof *scores);
	int *before = scores + cells, *after = before + cells;
	for (size_t i = 0; i < cells; i++)
		scores[i] = match_line(a, &result->lines.items[i / width], a->shifts[i % width]).score;
	sweep(a, scores, before, true);
	sweep(a, scores, after, false);
	for (size_t i = 0; i < result->lines.count; i++) {
		int best = INT32_MIN / 2, second = best;
		for (size_t cell = i * width; cell < (i + 1) * width; cell++) {
			int total = before[cell] + scores[cell] + after[cell];
			second = MAX(second, MIN(best, total));
			if (total > best)
				result->lines.items[i].shift = a->shifts[cell % width];
			best = MAX(best, total);
		}
		result->lines.items[i].is_sure = best - second >= MARGIN;
		result->score = best;
	}
}

/* Of two lines that would become one, either may be the one that was deleted, unless only one finds its calls there. */
static void doubt_collisions(struct alignment *result)
{
	struct pair_map taken = {0};
	for (size_t i = 0; i < result->lines.count; i++) {
		struct aligned_line *line = &result->lines.items[i];
		uint32_t place = (uint32_t)(line->offset + line->shift), other = pair_map_get(&taken, 0, place);
		if (!line->is_sure || line->lost_its_calls)
			continue;
		if (other != NO_ID)
			line->is_sure = result->lines.items[other].is_sure = false;
		pair_map_put(&taken, 0, place, i);
	}
	pair_map_deinit(&taken);
}

struct alignment align_function(const struct comparison *c, uint32_t old_function, uint32_t new_function)
{
	const struct listed_function *old = &c->old->functions.items[old_function];
	struct alignment result = {0};
	struct aligner a = {.c = c, .sites = old->sites.items, .function = new_function, .result = &result};
	bool is_unchanged = list_lines(&a, old->sites.count);
	uint64_t pairs = (uint64_t)old->sites.count * c->build->functions.items[new_function].sites.count;
	if (!is_unchanged && result.lines.count <= MAX_LINES && pairs <= MAX_SITE_PAIRS) {
		choose_shifts(&a, old->sites.count);
		find_shifts(&a);
	}
	vec_each (line, &result.lines) {
		struct line_match match = match_line(&a, line, line->shift);
		line->is_sure |= is_unchanged;
		line->lost_its_calls = match.has_calls && !match.call_score;
		line->has_calls = match.has_calls;
		line->has_code = match.finds_code;
		line->is_recognized = match.score > SCORE_CODE || (!match.has_calls && !match.has_columns);
		result.direct_calls += match.call_score == SCORE_DIRECT;
	}
	doubt_collisions(&result);
	return result;
}

bool alignment_is_good(const struct alignment *alignment)
{
	return alignment->score > 0 && 100 * alignment->score >= GOOD_PERCENT * alignment->best_possible;
}

static int compare_offsets(const void *offset, const void *line)
{
	return COMPARE(*(const int32_t *)offset, ((const struct aligned_line *)line)->offset);
}

const struct aligned_line *alignment_line(const struct alignment *alignment, int32_t offset)
{
	if (!alignment->lines.count)
		return NULL;
	return bsearch(&offset, alignment->lines.items, alignment->lines.count, sizeof(struct aligned_line),
		       compare_offsets);
}
