#include "cli/compare.h"

#include "base/os/file.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "cli/usage_checks.h"
#include "session/diff_report.h"

static bool check_options(const struct options *options, struct error *err)
{
	const struct settings *settings = &options->settings;
	const char *output = settings_output_path(settings);
	if (options->inputs.count != SIDE_COUNT)
		return error_set(err, ERR_USAGE, "name two inputs, BASE and NEW; each may be a folder or @LIST");
	if (settings->diff.scales_base && settings->diff.format != DIFF_PPROF)
		return error_set(err, ERR_USAGE,
				 "--normalize goes only with --format pprof; the others compare shares");
	vec_each (input, &options->inputs)
		if (!text_equal(output, "-") && files_are_same(input->path, output))
			return error_set(err, ERR_USAGE, "%s is an input, and would be overwritten", input->path);
	return (settings->diff.is_report_only ||
		usage_check_output(settings, settings->diff.format == DIFF_PPROF, err)) &&
	       usage_check_inputs(options, err);
}

bool compare_inputs(const struct options *options, struct error *err)
{
	if (!check_options(options, err))
		return false;
	struct progress_bar bar;
	struct progress_listener listener = progress_bar_init(&bar, !options->quiet);
	struct session session;
	session_init(&session, &options->settings, &listener);
	struct diff diff;
	struct error report_error;
	bool ok = diff_run(&session, options->inputs.items, &diff, err);
	if (options->settings.report && !diff_report_write(&session, &diff, ok ? NULL : err, &report_error)) {
		if (!ok)
			command_say(options->command, "error: %s", err->text);
		*err = report_error;
		ok = false;
	}
	if (!options->quiet)
		summary_print_warnings(options, &session.warnings);
	diff_deinit(&diff);
	session_deinit(&session);
	return ok;
}
