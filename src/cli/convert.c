#include "cli/convert.h"

#include <stdio.h>

#include "base/os/file.h"
#include "base/os/process.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "session/load.h"
#include "session/report.h"
#include "session/write.h"

static bool is_written(const struct settings *settings, const char *path)
{
	const char *outputs[] = {settings->output, settings->report};
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		if (outputs[i] && !text_equal(outputs[i], "-") && files_are_same(outputs[i], path))
			return true;
	return false;
}

static bool check_named_files(const struct settings *settings, struct error *err)
{
	vec_each (path, &settings->binaries.named)
		if (is_written(settings, *path))
			return error_set(err, ERR_USAGE, "%s is named by --binary, and would be overwritten", *path);
	const char *kallsyms = settings->binaries.kallsyms;
	if (kallsyms && is_written(settings, kallsyms))
		return error_set(err, ERR_USAGE, "%s is named by --kallsyms, and would be overwritten", kallsyms);
	return true;
}

static bool check_options(const struct options *options, struct error *err)
{
	const struct settings *settings = &options->settings;
	const char *output = settings_output_path(settings);
	if (!options->inputs.count)
		return error_set(err, ERR_USAGE, "name a file to convert");
	if (text_equal(output, "-") && !settings->listing && settings->writer->is_binary &&
	    process_is_terminal(fileno(stdout)))
		return error_set(err, ERR_USAGE,
				 "not writing binary data to a terminal; use -o FILE or redirect the output");
	if (settings->report && (text_equal(settings->report, output) || files_are_same(settings->report, output)))
		return error_set(err, ERR_USAGE, "the profile and the report cannot both go to %s", output);
	if (settings->for_go_pgo && (settings->selection.labels || settings->group_by.count))
		return error_set(err, ERR_USAGE,
				 "--pgo go writes no labels, so it goes with neither --label nor --group-by");
	if (settings->for_go_pgo && settings->max_depth == 1)
		return error_set(
			err, ERR_USAGE,
			"--pgo go does not go with --max-depth 1, which leaves no calls for the compiler to read");
	if (settings->for_go_pgo && settings->writer->describes_one_program)
		return error_set(err, ERR_USAGE, "--pgo go does not go with --format %s", settings->writer->name);
	if (settings->gcc_version && settings->writer != writer_named("gcc"))
		return error_set(err, ERR_USAGE, "--gcc-version goes only with --format gcc");
	size_t from_stdin = 0;
	vec_each (input, &options->inputs) {
		from_stdin += text_equal(input->path, "-");
		if (settings->report && files_are_same(input->path, settings->report))
			return error_set(err, ERR_USAGE, "%s is an input, and would be overwritten", input->path);
	}
	if (from_stdin > 1)
		return error_set(err, ERR_USAGE, "standard input can be read only once");
	return check_named_files(settings, err);
}

static void report_failure(const struct command *command, const struct session *session,
			   const struct loaded_profile *loaded, const struct error *failure)
{
	struct error err;
	if (report_write(session, loaded, failure, &err))
		return;
	/* If writing the report was the failure, the caller says so. */
	if (!text_equal(err.text, failure->text))
		command_say(command, "error: %s", err.text);
}

bool convert(const struct options *options, struct error *err)
{
	const struct settings *settings = &options->settings;
	struct progress_bar bar;
	struct progress_listener listener = progress_bar_init(&bar, !options->quiet);
	struct session session;
	session_init(&session, settings, &listener);
	struct loaded_profile loaded;
	bool ok = session_load(&session, &options->inputs, &loaded, err) && session_write(&session, &loaded, err);
	listener.finish(listener.context);
	if (!ok && settings->report)
		report_failure(options->command, &session, &loaded, err);
	if (!options->quiet)
		summary_print(options, &session.warnings, &loaded, ok && !settings->listing);
	bool reports_to_stdout = settings->report && text_equal(settings->report, "-");
	if (ok && options->chosen_output && !reports_to_stdout) {
		process_print(stdout, options->chosen_output);
		putchar('\n');
	}
	loaded_profile_deinit(&loaded);
	session_deinit(&session);
	return ok;
}

static enum exit_status exit_status_for(const struct error *err)
{
	if (err->kind == ERR_USAGE)
		return EXIT_USAGE;
	return err->kind == ERR_GATE ? EXIT_GATE : EXIT_UNREADABLE;
}

enum exit_status convert_main(const struct command *command, int argc, char **argv)
{
	process_init(command->name);
	struct options options;
	struct error err = {0};
	bool ok = options_parse(&options, command, argc, argv, &err);
	if (ok && options.show_help)
		options_print_help(command);
	else if (ok && options.show_version)
		command_print_version(command);
	else if (ok)
		ok = check_options(&options, &err) && convert(&options, &err);
	bool only_prints = ok && (options.show_help || options.show_version);
	options_deinit(&options);
	if (ok)
		return only_prints ? command_flush_output(command) : EXIT_DONE;
	command_say(command, "error: %s", err.text);
	if (err.kind == ERR_USAGE)
		command_say(command, "try `%s --help`", command->name);
	return exit_status_for(&err);
}
