#include "session/write.h"

#include "pgo/counts/counts.h"
#include "session/accounts.h"
#include "session/against.h"
#include "session/archive_names.h"
#include "session/gates.h"
#include "session/listing.h"
#include "session/report.h"

static void warn_of_unused_inputs(struct session *session, const struct loaded_profile *loaded)
{
	vec_each (input, &loaded->inputs)
		if (loaded->has_many_inputs && input_contributes_nothing(input))
			warning_add(&session->warnings, "%s: none of the samples written is from this input",
				    input->path);
}

/* The program's files stay open from counting to symbolizing, so that they are searched for once. */
static bool count_executions(struct session *session, struct profile *profile, const bool *is_program,
			     struct execution *execution, struct error *err)
{
	const struct settings *settings = session->settings;
	struct counts_request request = {session->binaries, is_program, settings->writer->counts == COUNTS_BY_LINE,
					 settings->jobs, &session->warnings};
	VEC(struct binary *) held = {0};
	for (size_t i = 0; i < profile->modules.count; i++)
		if (is_program[i])
			vec_push(&held, binaries_hold(session->binaries, profile, &profile->modules.items[i]));
	uint32_t first_added = (uint32_t)profile->locations.count;
	bool ok = counts_find(execution, profile, &request, err);
	struct symbolize_options options = settings->symbolize;
	options.jobs = settings->jobs;
	if (ok && request.lists_instructions && profile->locations.count > first_added)
		symbolize_added_locations(profile, session->binaries, &options, first_added);
	vec_each (binary, &held)
		binary_release(*binary);
	vec_free(&held);
	session_enter_stage(session, "writing");
	return ok;
}

static bool check_and_write(struct session *session, struct loaded_profile *loaded, const struct write_request *request,
			    struct output *output, struct error *err)
{
	const struct settings *settings = session->settings;
	accounts_close(loaded, settings->listing ? NULL : settings->writer, request);
	warn_of_unused_inputs(session, loaded);
	if (!gates_check(settings, loaded, err) ||
	    !output_open(output, settings_output_path(settings), settings->writes_in_place, err))
		return false;
	bool ok = settings->listing ? listing_write(settings->listing, loaded, output, err)
				    : settings->writer->write(loaded->profile, request, output, err);
	if (!ok)
		output_discard(output);
	return ok;
}

/* On success the output is still to be committed. */
static bool write_output(struct session *session, struct loaded_profile *loaded, struct output *output,
			 struct error *err)
{
	const struct settings *settings = session->settings;
	AUTO_FREE bool *is_program = xcalloc(loaded->profile->modules.count, sizeof *is_program);
	struct execution execution = {0};
	struct write_request request = {.jobs = settings->jobs,
					.is_program = is_program,
					.execution = &execution,
					.gcc_version = settings->gcc_version,
					.warnings = &session->warnings};
	bool needs_program = settings->writer->describes_one_program && !settings->listing;
	bool needs_counts = needs_program && settings->writer->counts != COUNTS_NONE;
	session_enter_stage(session, needs_counts ? "counting" : "writing");
	bool ok = (!needs_program ||
		   session_choose_program(session, loaded->profile, is_program, &loaded->program, err)) &&
		  (!needs_counts || count_executions(session, loaded->profile, is_program, &execution, err)) &&
		  (!settings->against || against_measure(session, loaded, &request, err)) &&
		  check_and_write(session, loaded, &request, output, err);
	execution_deinit(&execution);
	return ok;
}

bool session_write(struct session *session, struct loaded_profile *loaded, struct error *err)
{
	struct output output;
	bool is_written = write_output(session, loaded, &output, err);
	archive_names_restore(session, loaded, is_written ? NULL : err);
	if (!is_written)
		return false;
	session->progress.finish(session->progress.context);
	/* The report goes first: if it cannot be written the run fails, and a failed run leaves no profile. */
	if (session->settings->report && !report_write(session, loaded, NULL, err)) {
		output_discard(&output);
		return false;
	}
	return output_commit(&output, err);
}
