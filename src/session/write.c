#include "session/write.h"

#include "session/accounts.h"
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

/* On success the output is still to be committed. */
static bool write_output(struct session *session, struct loaded_profile *loaded, struct output *output,
			 struct error *err)
{
	const struct settings *settings = session->settings;
	AUTO_FREE bool *is_program = xcalloc(loaded->profile->modules.count, sizeof *is_program);
	struct write_request request = {.jobs = settings->jobs,
					.is_program = is_program,
					.gcc_version = settings->gcc_version,
					.warnings = &session->warnings};
	bool needs_program = settings->writer->describes_one_program && !settings->listing;
	if (needs_program && !session_choose_program(session, loaded->profile, is_program, &loaded->program, err))
		return false;
	accounts_close(loaded, settings->listing ? NULL : settings->writer, &request);
	warn_of_unused_inputs(session, loaded);
	if (!gates_check(settings, loaded, err) ||
	    !output_open(output, settings_output_path(settings), settings->writes_in_place, err))
		return false;
	bool ok = settings->listing ? listing_write(settings->listing, loaded, output, err)
				    : settings->writer->write(loaded->profile, &request, output, err);
	if (!ok)
		output_discard(output);
	return ok;
}

bool session_write(struct session *session, struct loaded_profile *loaded, struct error *err)
{
	struct output output;
	session->progress.start_stage(session->progress.context, "writing");
	if (!write_output(session, loaded, &output, err))
		return false;
	session->progress.finish(session->progress.context);
	/* The report goes first: if it cannot be written the run fails, and a failed run leaves no profile. */
	if (session->settings->report && !report_write(session, loaded, NULL, err)) {
		output_discard(&output);
		return false;
	}
	return output_commit(&output, err);
}
