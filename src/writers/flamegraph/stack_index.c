#include "writers/flamegraph/stack_index.h"

#include "profile/counting.h"
#include "writers/plain_stacks.h"

/* Two builds differ in their paths and in what they inline, so a differential page goes by names alone. */
static bool goes_by_name(const struct stack_index *index)
{
	return index->sides > 1;
}

static uint32_t add_function(struct stack_index *index, const char *name, const struct module *module)
{
	struct shown_function function = {.name = intern_text(&index->names, name), .flags = SHOWN_WITHOUT_MODULE};
	if (module && !goes_by_name(index)) {
		function.module = module->path;
		function.flags = (module->in_kernel ? SHOWN_KERNEL : 0) | (module->is_program ? SHOWN_PROGRAM : 0);
	}
	return intern(&index->functions, &function, sizeof function);
}

/* `known` saves hashing a long name again for each of its addresses. */
static uint32_t function_of(struct stack_index *index, struct pair_map *known, uint32_t location,
			    const struct line *line)
{
	uint32_t module = index->profile->locations.items[location].module, key = line ? line->function : NO_ID;
	uint32_t function = pair_map_get(known, module, key);
	if (function == NO_ID) {
		AUTO_FREE char *name = plain_frame_name(index->profile, location, line);
		function = add_function(index, name, profile_module_of(index->profile, location));
		pair_map_put(known, module, key, function);
	}
	return function;
}

static void add_step(struct stack_index *index, uint32_t function, const struct line *line, bool is_outermost,
		     bool is_innermost)
{
	struct shown_line shown = {.function = function};
	if (line) {
		shown.file = index->profile->functions.items[line->function].filename;
		shown.number = (uint64_t)MAX(line->line, 0);
	}
	uint32_t frame = 2 * function + (!is_outermost && !goes_by_name(index));
	vec_push(&index->steps,
		 (struct stack_step){frame, intern(&index->lines, &shown, sizeof shown), is_outermost, is_innermost});
}

static void add_location(struct stack_index *index, struct pair_map *known, uint32_t location)
{
	size_t count;
	const struct line *lines = profile_lines(index->profile, &index->profile->locations.items[location], &count);
	uint32_t outermost = (uint32_t)index->steps.count;
	if (!count)
		add_step(index, function_of(index, known, location, NULL), NULL, true, true);
	for (size_t i = count; i--;)
		add_step(index, function_of(index, known, location, &lines[i]), &lines[i], i == count - 1, i == 0);
	index->ranges[location] = (struct step_range){outermost, (uint32_t)index->steps.count - 1};
}

static struct side_weights weights_of(const struct stack_index *index, size_t sample)
{
	struct side_weights weights = {0};
	for (uint32_t side = 0; side < index->sides; side++)
		weights.of[side] = (uint64_t)profile_values(index->profile, sample)[index->columns[side]];
	return weights;
}

static bool check_column(const struct profile *profile, uint32_t column, struct error *err)
{
	for (size_t i = 0; i < profile->samples.count; i++)
		if (profile_values(profile, i)[column] < 0)
			return error_set(err, ERR_UNSUPPORTED,
					 "a flame graph cannot show negative values; use --format folded or pprof");
	return profile_column_total(profile, column) <= INT64_MAX ||
	       error_set(err, ERR_UNSUPPORTED, "the profile's total does not fit in 64 bits");
}

bool stack_index_build(struct stack_index *index, struct error *err)
{
	const struct profile *profile = index->profile;
	for (uint32_t side = 0; side < index->sides; side++)
		if (!check_column(profile, index->columns[side], err))
			return false;
	if (!plain_check_size(profile, err))
		return false;
	struct pair_map known = {0};
	index->ranges = xcalloc(profile->locations.count, sizeof *index->ranges);
	add_step(index, add_function(index, UNKNOWN_MODULE_NAME, NULL), NULL, true, true);
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct sample *sample = &profile->samples.items[i];
		struct side_weights weights = weights_of(index, i);
		if (!side_weights_any(weights))
			continue;
		side_weights_add(&index->total, weights);
		for (uint32_t level = sample->depth; level--;)
			if (!index->ranges[sample->frames[level]].outermost)
				add_location(index, &known, sample->frames[level]);
	}
	pair_map_deinit(&known);
	return true;
}

void stack_index_deinit(struct stack_index *index)
{
	intern_table_deinit(&index->names);
	intern_table_deinit(&index->functions);
	intern_table_deinit(&index->lines);
	vec_free(&index->steps);
	free(index->ranges);
}

static void enter_location(struct stack_walk *walk, const struct stack_index *index, enum walk_direction direction)
{
	struct step_range range = index->ranges[*walk->location];
	walk->step = direction == TO_CALLEES ? range.outermost : range.innermost;
}

bool stack_walk_start(struct stack_walk *walk, const struct stack_index *index, size_t sample,
		      enum walk_direction direction)
{
	const struct sample *stack = &index->profile->samples.items[sample];
	*walk = (struct stack_walk){.weights = weights_of(index, sample)};
	if (!side_weights_any(walk->weights))
		return false;
	if (stack->depth) {
		walk->locations_left = stack->depth - 1;
		walk->location = stack->frames + (direction == TO_CALLEES ? walk->locations_left : 0);
		enter_location(walk, index, direction);
	}
	return true;
}

bool stack_walk_advance(struct stack_walk *walk, const struct stack_index *index, enum walk_direction direction)
{
	const struct stack_step *step = &index->steps.items[walk->step];
	bool is_down = direction == TO_CALLEES;
	if (is_down ? !step->is_innermost : !step->is_outermost) {
		walk->step = is_down ? walk->step + 1 : walk->step - 1;
		return true;
	}
	if (!walk->locations_left)
		return false;
	walk->locations_left--;
	walk->location += is_down ? -1 : 1;
	enter_location(walk, index, direction);
	return true;
}

double stack_index_importance(const struct stack_index *index, struct side_weights weights)
{
	double sum = 0;
	for (uint32_t side = 0; side < index->sides; side++)
		if (weights.of[side])
			sum += (double)weights.of[side] / (double)index->total.of[side];
	return sum;
}
