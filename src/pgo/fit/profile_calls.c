/*
 * Every frame of every stack is listed, since each helps to align its function. Only some carry weight: for Go the
 * calls within a stack's two innermost frames, and for Clang and GCC the count of each line.
 */
#include "pgo/fit/profile_calls.h"

#include "base/text.h"
#include "profile/labels.h"

struct gathering {
	struct profile_calls *calls;
	const struct profile *profile;
	const struct call_table *build;
	struct intern_table path_keys;
	u64_vec key;
	bool *is_listed; /* for each location */
};

/* A line of a location. */
struct frame {
	const struct location *location;
	const struct line *line; /* NULL if there is none */
};

static bool is_of_program(const struct gathering *g, const struct location *location)
{
	const struct fit_subject *subject = g->calls->subject;
	if (subject->compiler == FIT_GO)
		return location->module == NO_ID || !g->profile->modules.items[location->module].in_kernel;
	return location->module != NO_ID && subject->is_program[location->module];
}

static struct frame frame_at(const struct gathering *g, uint32_t id, bool is_outermost)
{
	const struct location *location = &g->profile->locations.items[id];
	size_t count;
	const struct line *lines = profile_lines(g->profile, location, &count);
	if (!count || !is_of_program(g, location))
		return (struct frame){location, NULL};
	return (struct frame){location, is_outermost ? &lines[count - 1] : lines};
}

/* A merged profile may hold several releases of a function, each with lines of its own. */
static uint32_t function_of(struct gathering *g, struct frame frame)
{
	struct profile_calls *calls = g->calls;
	uint32_t module = frame.location->module, index = pair_map_get(&calls->functions, module, frame.line->function);
	if (index != NO_ID)
		return index;
	struct listed_function function =
		list_function(calls->table.names, g->profile, frame.line->function, calls->subject->compiler);
	index = call_table_add_function(&calls->table, function,
					(uint64_t)module << 32 | (uint32_t)function.start_line);
	pair_map_put(&calls->functions, module, frame.line->function, index);
	return index;
}

/* Lists the frame's line, as a call if `callee` has a line. False if it has no offset. */
static bool add_step(struct gathering *g, struct frame frame, struct frame callee, struct function_site *step)
{
	if (!frame.line)
		return false;
	struct call_table *table = &g->calls->table;
	*step = (struct function_site){.function = function_of(g, frame)};
	if (callee.line) {
		uint32_t function = function_of(g, callee);
		if (g->calls->subject->compiler != FIT_GO ||
		    !go_is_entered_without_call(call_table_name(table, function)))
			step->site = (struct site){0, SITE_CALL, table->functions.items[function].name};
	}
	if (!line_offset(frame.line->line, table->functions.items[step->function].start_line, &step->site.offset))
		return false;
	call_table_add_site(table, step->function, step->site);
	if (frame.line->column)
		call_table_add_site(table, step->function,
				    (struct site){step->site.offset, SITE_COLUMN, (uint32_t)frame.line->column});
	return true;
}

static void list_location(struct gathering *g, uint32_t id)
{
	struct frame frame = frame_at(g, id, false), callee = {0};
	const struct line *outermost = frame_at(g, id, true).line;
	struct function_site ignored;
	for (; !g->is_listed[id] && frame.line && frame.line <= outermost; callee = frame, frame.line++)
		add_step(g, frame, callee, &ignored);
	g->is_listed[id] = true;
}

static void list_stack(struct gathering *g, const struct sample *sample, bool skips_caller)
{
	struct function_site ignored;
	for (uint32_t i = 0; i < sample->depth; i++) {
		list_location(g, sample->frames[i]);
		if (i + 1 < sample->depth && !skips_caller)
			add_step(g, frame_at(g, sample->frames[i + 1], false), frame_at(g, sample->frames[i], true),
				 &ignored);
		const struct module *module = profile_module_of(g->profile, sample->frames[i]);
		skips_caller &= module && module->in_kernel;
	}
}

/* Closes the path of the steps from `first` on, which `key` describes, and returns the one that is equal to it. */
static struct weighted_path *finish_path(struct gathering *g, size_t first)
{
	struct profile_calls *calls = g->calls;
	uint32_t index = intern(&g->path_keys, g->key.items, g->key.count * sizeof *g->key.items);
	if (index == calls->paths.count)
		vec_push(&calls->paths,
			 (struct weighted_path){(uint32_t)first, (uint32_t)(calls->steps.count - first), 0});
	else
		calls->steps.count = first;
	g->key.count = 0;
	return &calls->paths.items[index];
}

static void push_step(struct gathering *g, struct function_site step, uint32_t detail)
{
	vec_push(&g->calls->steps, step);
	vec_push(&g->key, (uint64_t)step.function << 32 | (uint32_t)step.site.offset);
	vec_push(&g->key, detail);
}

static bool is_in_file(const struct gathering *g, struct frame frame, const char *extension)
{
	const char *file = profile_text(g->profile, g->profile->functions.items[frame.line->function].filename);
	return !*file || text_ends_with(file, extension);
}

/* With //line directives, Go code may claim to be in a file of any kind. */
static bool is_compiled_by_go(const struct gathering *g, struct frame frame, uint32_t function)
{
	const struct call_table *table = &g->calls->table;
	if (is_in_file(g, frame, ".go"))
		return true;
	return !is_in_file(g, frame, ".s") && call_table_find(g->build, table->functions.items[function].name) != NO_ID;
}

static void weigh_go_call(struct gathering *g, struct frame frame, struct frame callee, double weight)
{
	struct function_site step;
	if (!add_step(g, frame, callee, &step) || step.site.kind != SITE_CALL ||
	    !is_compiled_by_go(g, frame, step.function))
		return;
	push_step(g, step, step.site.value);
	finish_path(g, g->calls->steps.count - 1)->weight += weight;
}

static void weigh_go_stack(struct gathering *g, const struct sample *sample, bool skips_caller, double weight)
{
	struct frame callee = {0};
	for (uint32_t i = 0; i < MIN(sample->depth, 2U); i++) {
		struct frame frame = frame_at(g, sample->frames[i], false);
		const struct line *outermost = frame_at(g, sample->frames[i], true).line;
		for (; frame.line && frame.line <= outermost; callee = frame, frame.line++)
			weigh_go_call(g, frame, callee, weight);
		if (skips_caller)
			callee = (struct frame){0};
	}
}

/* The compiler would not have looked these up in the old source either. */
static void drop_unusable_go_calls(struct profile_calls *calls, const struct call_table *build)
{
	vec_each (path, &calls->paths) {
		const struct function_site *call = &calls->steps.items[path->first];
		const char *caller = call_table_name(&calls->table, call->function);
		if (go_is_implicit_call(caller, interned_text(build->names, call->site.value)) ||
		    go_is_closure_copy(build, caller) || go_is_closure_copy(&calls->table, caller))
			path->weight = 0;
	}
}

static size_t go_column(const struct profile *profile)
{
	vec_each (column, &profile->columns) {
		const char *type = profile_text(profile, column->type), *unit = profile_text(profile, column->unit);
		if ((text_equal(type, "samples") && text_equal(unit, "count")) ||
		    (text_equal(type, "cpu") && text_equal(unit, "nanoseconds")))
			return (size_t)(column - profile->columns.items);
	}
	return 0;
}

/* NULL if a line on the way is unknown. `target` is the location that the instruction calls, or NO_ID. */
static struct weighted_path *path_to(struct gathering *g, uint32_t location, uint32_t target)
{
	size_t first = g->calls->steps.count;
	const struct line *innermost = frame_at(g, location, false).line;
	for (struct frame frame = frame_at(g, location, true); frame.line; frame.line--) {
		struct frame callee = target == NO_ID ? (struct frame){0} : frame_at(g, target, true);
		if (frame.line > innermost)
			callee = (struct frame){frame.location, frame.line - 1};
		struct function_site step;
		if (!add_step(g, frame, callee, &step))
			break;
		/* GCC may split a function and inline the rest back, as a call from the line of its name. */
		if (callee.line && !step.site.offset && step.function == function_of(g, callee))
			step.site = (struct site){0};
		push_step(g, step, frame.line->discriminator);
		if (frame.line == innermost)
			return finish_path(g, first);
	}
	g->calls->steps.count = first;
	g->key.count = 0;
	return NULL;
}

/* As in the files that are written, a line has the count of its busiest instruction. */
static void weigh_execution(struct gathering *g, const struct execution *execution)
{
	vec_each (branch, &execution->branches)
		if ((branch->kind == BRANCH_CALL || branch->kind == BRANCH_TAIL_CALL) && branch->to != NO_ID)
			path_to(g, branch->from, branch->to);
	vec_each (instruction, &execution->instructions) {
		list_location(g, instruction->location);
		struct weighted_path *path = instruction->count ? path_to(g, instruction->location, NO_ID) : NULL;
		if (path)
			path->weight = MAX(path->weight, (double)instruction->count);
	}
}

static void weigh_uncounted_leaf(struct gathering *g, uint32_t leaf, double samples)
{
	const struct execution *execution = g->calls->subject->execution;
	bool is_counted = leaf < execution->covers.count && execution->covers.items[leaf];
	struct weighted_path *path = is_counted ? NULL : path_to(g, leaf, NO_ID);
	if (path)
		path->weight += samples * execution->count_per_sample;
}

void profile_calls_gather(struct profile_calls *calls, const struct fit_subject *subject,
			  const struct call_table *build)
{
	const struct profile *profile = subject->profile;
	*calls = (struct profile_calls){.subject = subject, .table.names = build->names};
	struct gathering g = {calls, profile, build, .is_listed = xcalloc(profile->locations.count, sizeof(bool))};
	bool is_go = subject->compiler == FIT_GO;
	if (!is_go)
		weigh_execution(&g, subject->execution);
	size_t column = is_go ? go_column(profile) : 0;
	for (size_t i = 0; i < profile->samples.count && profile->columns.count; i++) {
		const struct sample *sample = &profile->samples.items[i];
		double weight = (double)MAX(profile_values(profile, i)[column], 0);
		bool skips_caller = labels_say_caller_is_skipped(profile, sample->labels);
		list_stack(&g, sample, skips_caller);
		if (is_go)
			weigh_go_stack(&g, sample, skips_caller, weight);
		else if (sample->depth)
			weigh_uncounted_leaf(&g, sample->frames[0], weight);
	}
	if (is_go)
		drop_unusable_go_calls(calls, build);
	call_table_sort(&calls->table);
	intern_table_deinit(&g.path_keys);
	vec_free(&g.key);
	free(g.is_listed);
}

void profile_calls_deinit(struct profile_calls *calls)
{
	call_table_deinit(&calls->table);
	vec_free(&calls->paths);
	vec_free(&calls->steps);
	pair_map_deinit(&calls->functions);
}
