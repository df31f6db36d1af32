/* Reads each input into a profile of its own, and merges that into the run's. */
#include "base/process.h"
#include "cli/run.h"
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

static void warn_unless_cpu_time(struct run *run, const struct profile *profile)
{
	const char *event = profile_text(profile, profile->period_type.type);
	if (!event_name_is_cpu_time(event))
		warning_add(&run->warnings,
			    "the samples are of %s, which is not CPU time; for that, record cycles or cpu-clock",
			    event);
}

/* Takes over the profile. */
static bool add_profile(struct run *run, struct profile *profile, struct error *err)
{
	const char *sample_types = run->options->sample_types;
	bool ok = !sample_types || transform_select_columns(profile, sample_types, &run->tally.filtered, err);
	if (ok && !run->profile) {
		run->profile = profile;
		return true;
	}
	ok = ok && profile_merge(run->profile, profile, &run->tally.filtered, &run->warnings, err);
	profile_destroy(profile);
	return ok;
}

static bool read_input(struct run *run, const struct input *input, struct error *err)
{
	vec_push(&run->inputs, (struct input_outcome){.path = xstrdup(input->path)});
	struct input_outcome *outcome = vec_last(&run->inputs);
	struct source *source = open_input(input->path, err);
	const struct reader *reader = source ? reader_for(source, err) : NULL;
	bool ok = reader;
	if (reader) {
		struct read_request request = {
			.selection = &run->options->selection,
			.jobs = run->options->jobs,
			.warnings = &run->warnings,
			.progress = progress_update,
			.progress_context = &run->progress,
		};
		struct read_result result = {0};
		ok = reader->read(source, &request, &result, err);
		outcome->format = reader->name;
		outcome->damaged = result.damaged;
		tally_add(&run->tally, &result.tally);
		tally_deinit(&result.tally);
		if (ok)
			warn_unless_cpu_time(run, result.profile);
		if (ok)
			ok = add_profile(run, result.profile, err) || error_prefix(err, "%s", source->name);
		else
			profile_destroy(result.profile);
	}
	source_close(source);
	return ok;
}

bool run_read_inputs(struct run *run, struct error *err)
{
	vec_each (input, &run->options->inputs)
		if (!read_input(run, input, err))
			return false;
	return true;
}
