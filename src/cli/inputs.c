/* Reads each input into a profile of its own, and merges that into the run's. */
#include <inttypes.h>

#include "base/process.h"
#include "cli/input_list.h"
#include "cli/run.h"
#include "collect/profile_selection.h"
#include "profile/event_name.h"
#include "profile/merge.h"
#include "readers/reader.h"
#include "transform/columns.h"

static struct source *open_input(const char *path, struct error *err)
{
	if (text_equal(path, "-") && process_is_terminal(0)) {
		error_set(err, ERR_USAGE, "standard input is a terminal; name a file, or pipe one in");
		return NULL;
	}
	AUTO_FREE char *entry = file_status_of(path).kind == FILE_DIRECTORY ? reader_folder_entry(path) : NULL;
	struct source *source = source_open(entry ? entry : path, err);
	if (!source && err->kind == ERR_NOT_FOUND && text_equal(path, "perf.data"))
		error_set(err, ERR_NOT_FOUND,
			  "perf.data: No such file or directory; record one with `perf record -g COMMAND`");
	return source;
}

/* As pprof does, takes the first --binary for a program that the profile does not name. */
static void name_nameless_program(struct profile *profile, const text_vec *binaries)
{
	if (!binaries->count)
		return;
	if (!profile->modules.count) {
		uint32_t module =
			profile_add_module(profile, &(struct module){.is_program = true, .end_offset = UINT64_MAX});
		vec_each (location, &profile->locations)
			if (!location->lines && location->offset)
				location->module = module;
	}
	vec_each (module, &profile->modules)
		if (module->is_program && !module->path && !module->build_id)
			module->path = profile_intern(profile, binaries->items[0]);
}

static bool prepare_profile(struct run *run, const struct reader *reader, struct profile *profile, struct error *err)
{
	const struct options *options = run->options;
	bool had_period_type = profile->period_type.type;
	if (options->sample_types &&
	    !transform_select_columns(profile, options->sample_types, &run->tally.filtered, err))
		return false;
	if (!reader->reads_recordings) {
		run->has_profile_input = true;
		run->tally.filtered += options->sample_types ? profile_recount(profile) : 0;
		name_nameless_program(profile, &options->symbolize.binaries);
	}
	const char *event = profile_text(profile, profile->period_type.type);
	if (*event && !event_name_is_cpu_time(event) && (reader->reads_recordings || !had_period_type))
		warning_add(&run->warnings,
			    "the samples are of %s, which is not CPU time; for that, record cycles or cpu-clock",
			    event);
	return true;
}

/* Takes over the profile. */
static bool add_profile(struct run *run, struct profile *profile, uint64_t weight, struct error *err)
{
	if (run->options->normalize)
		normalizer_scale_input(&run->normalizer, profile, weight);
	else if (weight != 1)
		transform_multiply(profile, weight);
	if (!run->profile) {
		run->profile = profile;
		return true;
	}
	bool ok = profile_merge(run->profile, profile, &run->tally.filtered, &run->warnings, err);
	profile_destroy(profile);
	return ok;
}

static bool read_source(struct run *run, struct source *source, const struct reader *reader, uint64_t weight,
			struct error *err)
{
	struct read_request request = {
		.selection = &run->options->selection,
		.jobs = run->options->jobs,
		.warnings = &run->warnings,
		.progress = run->has_many_inputs ? NULL : progress_update,
		.progress_context = &run->progress,
	};
	struct read_result result = {0};
	bool ok = reader->read(source, &request, &result, err);
	vec_last(&run->inputs)->format = reader->name;
	vec_last(&run->inputs)->damaged = result.damaged;
	tally_add(&run->tally, &result.tally);
	tally_deinit(&result.tally);
	if (ok && prepare_profile(run, reader, result.profile, err))
		return add_profile(run, result.profile, weight, err) || error_prefix(err, "%s", source->name);
	profile_destroy(result.profile);
	return ok && error_prefix(err, "%s", source->name);
}

/* A profile may be rewritten in place, but a recording holds more than any profile made from it. */
static bool check_not_overwritten(const struct options *options, const struct reader *reader, const char *path,
				  struct error *err)
{
	bool is_output = reader->reads_recordings && options->output && files_are_same(path, options->output);
	return !is_output || error_set(err, ERR_USAGE, "%s is an input, and would be overwritten", path);
}

static bool read_input(struct run *run, const struct input_file *input, struct error *err)
{
	struct source *source = open_input(input->path, err);
	const struct reader *reader = source ? reader_for(source, err) : NULL;
	bool ok = source && !reader && input->is_from_folder && err->kind == ERR_UNSUPPORTED;
	if (ok) {
		warning_add(&run->warnings, "%s: skipped, as it is no recording or profile", input->path);
	} else {
		vec_push(&run->inputs, (struct input_outcome){.path = xstrdup(input->path)});
		ok = reader && check_not_overwritten(run->options, reader, input->path, err) &&
		     read_source(run, source, reader, input->weight, err);
	}
	source_close(source);
	return ok;
}

bool run_read_inputs(struct run *run, struct error *err)
{
	struct input_list list = {0};
	bool ok = input_list_expand(&list, run->options, &run->warnings, err);
	run->has_many_inputs = list.files.count > 1;
	uint64_t sum_of_weights = 0;
	vec_each (file, &list.files)
		sum_of_weights = add_saturating(sum_of_weights, file->weight);
	normalizer_init(&run->normalizer, sum_of_weights);
	if (list.weight_scale > 1 && !run->options->normalize)
		warning_add(&run->warnings,
			    "all values are %" PRIu64 " times as large, so that every weight is a whole number",
			    list.weight_scale);
	for (size_t i = 0; ok && i < list.files.count; i++) {
		if (run->has_many_inputs)
			progress_update(&run->progress, i, list.files.count);
		ok = read_input(run, &list.files.items[i], err);
	}
	if (ok && !run->profile)
		ok = error_set(err, ERR_NOT_FOUND, "%s holds no recording or profile",
			       run->options->inputs.items[0].path);
	input_list_deinit(&list);
	return ok;
}
