#include "pgo/counts/counts.h"

#include "pgo/counts/inferred.h"
#include "pgo/counts/recorded.h"

static bool *find_modules_in_use(const struct profile *profile)
{
	bool *is_used = xcalloc(profile->modules.count, sizeof *is_used);
	vec_each (location, &profile->locations)
		if (location->module != NO_ID)
			is_used[location->module] = true;
	return is_used;
}

static bool open_code(struct program_graph *program, const struct counts_request *request, bool has_records,
		      struct error *err)
{
	const struct profile *profile = program->profile;
	AUTO_FREE bool *is_used = find_modules_in_use(profile);
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct module *module = &profile->modules.items[i];
		struct error cause;
		if (!request->is_program[i] || !is_used[i] ||
		    program_code_open(&program->code[i], request->binaries, profile, module, &cause))
			continue;
		program_code_close(&program->code[i]);
		program->code[i] = (struct program_code){0};
		const char *path = profile_text(profile, module->path);
		if (!request->lists_instructions)
			return error_set(err, cause.kind, "this format needs the code of %s: %s", path, cause.text);
		if (!has_records)
			warning_add(
				request->warnings,
				"without the code of %s, its counts stand for time and not for how often lines ran: %s",
				path, cause.text);
	}
	return true;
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
	for (size_t row = 0; row < profile->samples.count && profile->columns.count; row++) {
		const struct sample *sample = &profile->samples.items[row];
		int64_t value = profile_values(profile, row)[0];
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
	bool ok = open_code(&program, request, has_records, err);
	if (ok) {
		size_t location_count = profile->locations.count;
		struct execution_builder builder;
		if (has_records)
			recorded_count(&program, request->is_program, execution, request->lists_instructions, &builder);
		else
			inferred_count(&program, execution, request->lists_instructions, &builder);
		credit_samples(&builder, location_count);
		execution_builder_finish(&builder);
	}
	program_graph_deinit(&program);
	return ok;
}
