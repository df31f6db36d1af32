#include "pgo/counts/counts.h"

#include "base/macros.h"
#include "pgo/counts/inferred.h"
#include "pgo/counts/recorded.h"

enum { IS_USED = 1, HAS_LINES = 2 };

static uint8_t *survey_modules(const struct profile *profile)
{
	uint8_t *facts = xcalloc(profile->modules.count, sizeof *facts);
	vec_each (location, &profile->locations)
		if (location->module != NO_ID)
			facts[location->module] |= IS_USED | (location->lines ? HAS_LINES : 0);
	return facts;
}

static int64_t value_of(const struct profile *profile, const struct sample *sample)
{
	return profile->columns.count ? profile_values(profile, (size_t)(sample - profile->samples.items))[0] : 0;
}

static bool check_values(const struct profile *profile, struct error *err)
{
	vec_each (sample, &profile->samples)
		if (value_of(profile, sample) > 0)
			return true;
	return !profile->samples.count ||
	       error_set(err, ERR_NOT_FOUND, "nothing to write: no sample has a value above 0 in the first column");
}

/* A stored profile has lines for its samples, but counts need those of all instructions. */
static bool check_lines(const struct program_code *code, struct error *err)
{
	return code->has_lines ||
	       error_set(err, ERR_NOT_FOUND, "%s has no debug information; name its debug file with --binary",
			 code->object->path);
}

static bool open_code(struct program_graph *program, const struct counts_request *request, bool has_records,
		      struct error *err)
{
	const struct profile *profile = program->profile;
	AUTO_FREE uint8_t *facts = survey_modules(profile);
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct module *module = &profile->modules.items[i];
		if (!request->is_program[i] || !(facts[i] & IS_USED))
			continue;
		struct error cause;
		bool is_open = program_code_open(&program->code[i], request->binaries, profile, module, &cause);
		bool needs_lines = request->lists_instructions && !has_records && facts[i] & HAS_LINES;
		if (is_open && (!needs_lines || check_lines(&program->code[i], &cause)))
			continue;
		program_code_close(&program->code[i]);
		const char *path = profile_text(profile, module->path);
		if (!request->lists_instructions)
			return error_set(err, cause.kind, "this format needs the code of %s: %s", path, cause.text);
		if (!has_records)
			warning_add(
				request->warnings,
				"without the %s of %s, its counts stand for time and not for how often lines ran: %s",
				is_open ? "lines" : "code", path, cause.text);
	}
	return true;
}

/* Whether a leaf in code that is at hand gets no count, other than for lack of a line or for being in a stub. */
static bool is_uncounted(const struct program_graph *program, uint32_t leaf, bool has_records)
{
	const struct location *location = &program->profile->locations.items[leaf];
	uint32_t part = program_graph_part_at(program, leaf);
	if (part != NO_ID && (program->code[location->module].functions.parts.items[part].is_stub ||
			      program_graph_function(program, location->module, part) != NO_ID))
		return false;
	return has_records ? part != NO_ID : location->lines != 0;
}

static void warn_of_uncounted(const struct program_graph *program, bool has_records, struct warnings *warnings)
{
	const double least_percent = 5;
	const struct profile *profile = program->profile;
	double total = 0, uncounted = 0;
	vec_each (sample, &profile->samples) {
		uint32_t module = sample->depth ? profile->locations.items[sample->frames[0]].module : NO_ID;
		if (module == NO_ID || !program->code[module].object)
			continue;
		double value = (double)MAX(value_of(profile, sample), 0);
		total += value;
		uncounted += is_uncounted(program, sample->frames[0], has_records) ? value : 0;
	}
	double percent = total > 0 ? 100 * uncounted / total : 0;
	if (percent >= least_percent && has_records)
		warning_add(
			warnings,
			"%.0f%% of the program's samples are in functions without branch records and get no counts; "
			"convert recordings with and without branch records apart",
			percent);
	else if (percent >= least_percent)
		warning_add(warnings,
			    "%.0f%% of the program's samples are in no function that could be decoded, so their counts "
			    "stand for time and not for how often lines ran; name a copy with symbols with --binary",
			    percent);
}

/* For the first `count` locations, which are those that the profile came with. */
static void credit_samples(struct execution_builder *builder, size_t count)
{
	const struct profile *profile = builder->program->profile;
	struct execution *execution = builder->execution;
	AUTO_FREE uint32_t *parts = xcalloc(count, sizeof *parts);
	for (uint32_t i = 0; i < count; i++) {
		struct code_place place = program_graph_locate(builder->program, i);
		parts[i] = place.function == NO_ID ? NO_ID : execution_builder_part_at(builder, place);
		vec_push(&execution->covers, parts[i] != NO_ID);
	}
	vec_each (sample, &profile->samples) {
		int64_t value = value_of(profile, sample);
		if (value <= 0 || !sample->depth || parts[sample->frames[0]] == NO_ID)
			continue;
		struct executed_part *part = &execution->parts.items[parts[sample->frames[0]]];
		part->samples = add_saturating(part->samples, (uint64_t)value);
	}
}

bool counts_find(struct execution *execution, struct profile *profile, const struct counts_request *request,
		 struct error *err)
{
	*execution = (struct execution){0};
	struct program_graph program;
	program_graph_init(&program, profile, request->jobs);
	bool has_records = recorded_has_counts(profile, request->is_program);
	bool ok = (has_records || check_values(profile, err)) && open_code(&program, request, has_records, err);
	if (ok) {
		size_t location_count = profile->locations.count;
		struct execution_builder builder;
		if (has_records)
			recorded_count(&program, request->is_program, execution, request->lists_instructions, &builder);
		else
			inferred_count(&program, execution, request->lists_instructions, &builder);
		credit_samples(&builder, location_count);
		if (has_records || request->lists_instructions)
			warn_of_uncounted(&program, has_records, request->warnings);
		execution_builder_finish(&builder);
	}
	program_graph_deinit(&program);
	return ok;
}
