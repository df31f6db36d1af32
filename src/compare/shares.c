#include "compare/shares.h"

#include "profile/columns.h"
#include "profile/counting.h"
#include "profile/labels.h"
#include "writers/plain_stacks.h"

/* A function's frame in a stack, inlined or not. */
struct named_frame {
	uint32_t name;
	bool is_function; /* else it is named after its module */
	uint64_t site;
};

struct counter {
	struct shares *shares;
	enum side side;
	const struct profile *profile;
	VEC(struct named_frame) frames;
	uint32_t *first_frames; /* for each location, and one more */
	uint32_t *last_rows;    /* for each name: the row that was last counted in its total, plus one */
};

static void add_frame(struct counter *c, uint32_t location, const struct line *line)
{
	AUTO_FREE char *name = plain_frame_name(c->profile, location, line);
	struct named_frame frame = {intern_text(&c->shares->names, name), .site = UNKNOWN_SITE};
	if (frame.name == c->shares->functions.count)
		vec_push(&c->shares->functions, (struct function_shares){0});
	if (line) {
		const struct function *function = &c->profile->functions.items[line->function];
		frame.is_function = function->name || function->system_name;
		if (line->line && function->start_line)
			frame.site = (uint32_t)((uint64_t)line->line - (uint64_t)function->start_line);
	}
	vec_push(&c->frames, frame);
}

static void name_locations(struct counter *c)
{
	for (uint32_t i = 0; i < c->profile->locations.count; i++) {
		size_t count;
		const struct line *lines = profile_lines(c->profile, &c->profile->locations.items[i], &count);
		for (size_t l = 0; l < MAX(count, 1); l++)
			add_frame(c, i, count ? &lines[l] : NULL);
		c->first_frames[i + 1] = (uint32_t)c->frames.count;
	}
}

/* NULL if the stack does not tell. */
static const struct named_frame *caller_of_leaf(const struct counter *c, const struct sample *sample)
{
	const uint32_t *first = &c->first_frames[sample->frames[0]];
	if (first[1] - first[0] > 1)
		return &c->frames.items[first[0] + 1];
	const struct module *module = profile_module_of(c->profile, sample->frames[0]);
	bool skips_caller = !(module && module->in_kernel) && labels_say_caller_is_skipped(c->profile, sample->labels);
	return sample->depth > 1 && !skips_caller ? &c->frames.items[c->first_frames[sample->frames[1]]] : NULL;
}

static void count_call(struct counter *c, const struct named_frame *caller, const struct named_frame *callee,
		       double share)
{
	struct shares *s = c->shares;
	uint32_t pair = pair_map_get(&s->pairs, caller->name, callee->name);
	if (pair == NO_ID) {
		pair = (uint32_t)s->pairs.count;
		pair_map_put(&s->pairs, caller->name, callee->name, pair);
	}
	uint32_t call = pair_map_get(&s->call_by_site, pair, caller->site);
	if (call == NO_ID) {
		call = (uint32_t)s->calls.count;
		pair_map_put(&s->call_by_site, pair, caller->site, call);
		vec_push(&s->calls, (struct call_shares){.pair = pair, .site = caller->site});
	}
	s->calls.items[call].weight[c->side] += share;
	s->sides[c->side].with_call += share;
}

static void count_stack(struct counter *c, uint32_t row, double share)
{
	const struct sample *sample = &c->profile->samples.items[row];
	struct function_shares *functions = c->shares->functions.items;
	const struct named_frame *leaf = &c->frames.items[c->first_frames[sample->frames[0]]];
	functions[leaf->name].self[c->side] += share;
	c->shares->sides[c->side].with_name += leaf->is_function ? share : 0;
	const struct named_frame *caller = caller_of_leaf(c, sample);
	if (caller && caller->is_function && leaf->is_function)
		count_call(c, caller, leaf, share);
	for (uint32_t i = 0; i < sample->depth; i++) {
		const uint32_t *first = &c->first_frames[sample->frames[i]];
		for (uint32_t f = first[0]; f < first[1]; f++) {
			uint32_t name = c->frames.items[f].name;
			functions[name].total[c->side] += c->last_rows[name] == row + 1 ? 0 : share;
			c->last_rows[name] = row + 1;
		}
	}
}

/* A profile without a column of counts may still say what one sample is worth. */
static double samples_in(const struct profile *profile, const struct sample *sample, uint32_t column, double value)
{
	struct value_type type = profile->columns.items[column];
	bool has_period =
		profile->period > 1 && type.type == profile->period_type.type && type.unit == profile->period_type.unit;
	return has_period && sample->count <= 1 ? MAX(value / (double)profile->period, 1)
						: (double)MAX(sample->count, 1);
}

static bool find_totals(struct side_totals *totals, const struct profile *profile, struct error *err)
{
	if (!profile->columns.count)
		return error_set(err, ERR_NOT_FOUND, "the profile has no sample types");
	totals->column = profile_default_column(profile);
	const char *type = profile_text(profile, profile->columns.items[totals->column].type);
	double squares = 0;
	for (size_t row = 0; row < profile->samples.count; row++) {
		const struct sample *sample = &profile->samples.items[row];
		double value = sample->depth ? (double)profile_values(profile, row)[totals->column] : 0;
		if (value < 0)
			return error_set(err, ERR_UNSUPPORTED,
					 "column %s has negative values, as a difference has, and so no shares", type);
		totals->total += value;
		squares += value * value / samples_in(profile, sample, totals->column, value);
	}
	if (totals->total <= 0)
		return error_set(err, ERR_NOT_FOUND, "no stack has a value in column %s; --sample-type takes another",
				 type);
	totals->samples = totals->total * totals->total / squares; /* Kish's effective sample size */
	return true;
}

bool shares_add(struct shares *shares, enum side side, const struct profile *profile, struct error *err)
{
	struct side_totals *totals = &shares->sides[side];
	if (!find_totals(totals, profile, err) || !plain_check_size(profile, err))
		return false;
	struct counter c = {shares, side, profile,
			    .first_frames = xcalloc(profile->locations.count + 1, sizeof *c.first_frames)};
	name_locations(&c);
	c.last_rows = xcalloc(shares->functions.count, sizeof *c.last_rows);
	for (uint32_t row = 0; row < profile->samples.count; row++) {
		int64_t value = profile_values(profile, row)[totals->column];
		if (value > 0 && profile->samples.items[row].depth)
			count_stack(&c, row, (double)value / totals->total);
	}
	vec_free(&c.frames);
	free(c.first_frames);
	free(c.last_rows);
	return true;
}

void shares_deinit(struct shares *shares)
{
	intern_table_deinit(&shares->names);
	vec_free(&shares->functions);
	vec_free(&shares->calls);
	pair_map_deinit(&shares->pairs);
	pair_map_deinit(&shares->call_by_site);
}
