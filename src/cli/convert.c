#include "cli/convert.h"

#include <stdio.h>

#include "base/os/process.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "cli/usage_checks.h"
#include "session/load.h"
#include "session/report.h"
#include "session/write.h"

static bool check_fit_options(const struct settings *settings, struct error *err)
{
	if (!settings->against && (settings->refits || settings->has_min_fit))
		return error_set(err, ERR_USAGE, "%s needs the new build; name it with --against",
				 settings->refits ? "--refit" : "--min-fit");
	if (settings->against && settings->listing)
		return error_set(err, ERR_USAGE, "--against does not go with --list");
	if (settings->against && settings->writer->counts == COUNTS_BY_SYMBOL)
		return error_set(err, ERR_USAGE, "--against does not go with --format %s", settings->writer->name);
	return true;
}

bool convert_check_options(const struct options *options, struct error *err)
{
	const struct settings *settings = &options->settings;
	if (!options->inputs.count)
		return error_set(err, ERR_USAGE, "name a file to convert");
	if (settings->for_go_pgo && settings->writer->describes_one_program)
		return error_set(err, ERR_USAGE, "--pgo go does not go with --format %s", settings->writer->name);
	if (settings->gcc_version && settings->writer != writer_named("gcc"))
		return error_set(err, ERR_USAGE, "--gcc-version goes only with --format gcc");
	return check_fit_options(settings, err) &&
	       usage_check_output(settings, !settings->listing && settings->writer->is_binary, err) &&
	       usage_check_inputs(options, err);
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

bool convert_loaded(const struct options *options, profile_loader *load, const void *context, struct error *err)
{
	const struct settings *settings = &options->settings;
	struct progress_bar bar;
	struct progress_listener listener = progress_bar_init(&bar, !options->quiet);
	struct session session;
	session_init(&session, settings, &listener);
	struct loaded_profile loaded;
	bool ok = load(&session, context, &loaded, err) && session_write(&session, &loaded, err);
	stage_times_enter(&session.times, NULL);
	listener.finish(listener.context);
	if (!ok && settings->report)
		report_failure(options->command, &session, &loaded, err);
	if (!options->quiet)
		summary_print(options, &session.warnings, &loaded, ok && !settings->listing);
	if (!options->quiet && options->verbose)
		summary_print_times(&session.times);
	bool reports_to_stdout = settings->report && text_equal(settings->report, "-");
	if (ok && options->chosen_output && !reports_to_stdout) {
		process_print(stdout, options->chosen_output);
		putchar('\n');
	}
	loaded_profile_deinit(&loaded);
	session_deinit(&session);
	return ok;
}

static bool load_inputs(struct session *session, const void *inputs, struct loaded_profile *loaded, struct error *err)
{
	return session_load(session, inputs, loaded, err);
}

bool convert(const struct options *options, struct error *err)
{
	return convert_loaded(options, load_inputs, &options->inputs, err);
}

static enum exit_status exit_status_for(const struct error *err)
{
	if (err->kind == ERR_USAGE)
		return EXIT_USAGE;
	return err->kind == ERR_GATE ? EXIT_GATE : EXIT_UNREADABLE;
}

enum exit_status options_main(const struct command *command,
			      bool (*run)(const struct options *options, struct error *err), int argc, char **argv)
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
		ok = run(&options, &err);
	bool only_prints = ok && (options.show_help || options.show_version);
	options_deinit(&options);
	if (ok)
		return only_prints ? command_flush_output(command) : EXIT_DONE;
	command_say(command, "error: %s", err.text);
	if (err.kind == ERR_USAGE)
		command_say(command, "try `%s --help`", command->name);
	return exit_status_for(&err);
}

static bool check_and_convert(const struct options *options, struct error *err)
{
	return convert_check_options(options, err) && convert(options, err);
}

enum exit_status convert_main(const struct command *command, int argc, char **argv)
{
	return options_main(command, check_and_convert, argc, argv);
}
