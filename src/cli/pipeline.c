/* The way of the data: read, merge, symbolize, transform, check, write. */
#include <inttypes.h>
#include <stdio.h>

#include "base/os/file.h"
#include "base/os/process.h"
#include "cli/run.h"
#include "profile/canonical.h"
#include "transform/go_wrappers.h"
#include "pgo/go.h"
#include "transform/source_paths.h"
#include "transform/stacks.h"

static const char *output_path(const struct options *options)
{
	return options->output ? options->output : "-";
}

static bool check_options(const struct options *options, struct error *err)
{
	const char *output = output_path(options);
	if (!options->inputs.count)
		return error_set(err, ERR_USAGE, "name a file to convert");
	if (text_equal(output, "-") && !options->listing && options->writer->is_binary &&
	    process_is_terminal(fileno(stdout)))
		return error_set(err, ERR_USAGE,
				 "not writing binary data to a terminal; use -o FILE or redirect the output");
	if (options->report && (text_equal(options->report, output) || files_are_same(options->report, output)))
		return error_set(err, ERR_USAGE, "the profile and the report cannot both go to %s", output);
	if (options->for_go_pgo && options->selection.labels)
		return error_set(err, ERR_USAGE,
				 "--pgo go writes no labels, so it goes with neither --label nor --group-by");
	if (options->for_go_pgo && options->writer->is_for_compiler)
		return error_set(err, ERR_USAGE, "--pgo go does not go with --format %s", options->writer->name);
	if (options->gcc_version && options->writer != writer_named("gcc"))
		return error_set(err, ERR_USAGE, "--gcc-version goes only with --format gcc");
	size_t from_stdin = 0;
	vec_each (input, &options->inputs) {
		from_stdin += text_equal(input->path, "-");
		if (options->report && files_are_same(input->path, options->report))
			return error_set(err, ERR_USAGE, "%s is an input, and would be overwritten", input->path);
	}
	if (from_stdin > 1)
		return error_set(err, ERR_USAGE, "standard input can be read only once");
	return true;
}

/* The program that the first --binary names, or NULL. Its build id is the caller's to free. */
static const struct program_identity *named_program(const struct run *run, struct program_identity *identity)
{
	const text_vec *binaries = &run->symbolize.binaries;
	*identity = binaries->count
			    ? (struct program_identity){binaries->items[0], symbolize_build_id_of(binaries->items[0])}
			    : (struct program_identity){0};
	return identity->path ? identity : NULL;
}

static bool keep_for_go_pgo(struct run *run, struct error *err)
{
	struct program_identity named;
	bool ok = transform_pgo_go(run->profile, named_program(run, &named), &run->program, &run->tally.filtered, err);
	free(named.build_id);
	return ok;
}

static bool choose_program(struct run *run, bool *is_program, struct error *err)
{
	const struct profile *profile = run->profile;
	for (size_t i = 0; i < profile->modules.count; i++)
		is_program[i] = module_is_file(&profile->modules.items[i]);
	struct program_identity named;
	uint32_t chosen = profile_choose_program(profile, named_program(run, &named), is_program);
	free(named.build_id);
	if (chosen == NO_ID)
		return error_set(err, ERR_NOT_FOUND, "no samples are in %s; `--list modules` shows where they are",
				 named.path ? named.path : "a program");
	run->program = xstrdup(profile_text(profile, profile->modules.items[chosen].path));
	return true;
}

static void transform_named(struct run *run)
{
	const struct options *options = run->options;
	if (options->max_depth)
		transform_max_depth(run->profile, options->max_depth, &run->trimming);
	/* Labels that came in a profile stay; those collected only to group by go. */
	if (options->group_by.count)
		transform_group_by(run->profile, options->group_by.items, options->group_by.count,
				   run->has_profile_input ? 0 : options->selection.labels & ~options->kept_labels);
	transform_source_paths(run->profile, &options->source_prefixes);
	if (run->has_many_inputs || options->for_go_pgo || options->trim > 0)
		run->profile = profile_make_canonical(run->profile);
	if (options->normalize)
		normalizer_finish(&run->normalizer, run->profile);
	if (options->trim > 0)
		run->tally.trimmed += transform_trim(run->profile, options->trim, &run->trimming);
}

static bool check_content(const struct run *run, struct error *err)
{
	const struct tally *tally = &run->tally;
	if (run->profile->overflowed)
		return error_set(err, ERR_UNSUPPORTED, "a sum of sample values does not fit into pprof's 64 bits");
	if (run->profile->samples.count || !tally->read)
		return true;
	if (tally->idle == tally->read)
		return error_set(err, ERR_NOT_FOUND,
				 "nothing left to write: all %" PRIu64 " samples are idle; --idle keeps them",
				 tally->read);
	const struct selection *s = &run->options->selection;
	return error_set(err, ERR_NOT_FOUND,
			 "nothing left to write: none of %" PRIu64
			 " samples matches%s%s%s%s%s%s%s; --list processes shows what there is",
			 tally->read, s->event ? " --event" : "", s->processes.count ? " --process" : "",
			 s->pids.count ? " --pid" : "", s->tids.count ? " --tid" : "",
			 s->has_time_start || s->has_time_end ? " --time" : "",
			 run->options->sample_types ? " --sample-type" : "", tally->trimmed ? " --trim" : "");
}

static bool write_profile(struct run *run, struct output *output, struct error *err)
{
	AUTO_FREE bool *is_program = xcalloc(run->profile->modules.count, sizeof *is_program);
	struct write_request request = {.jobs = run->options->jobs,
					.is_program = is_program,
					.gcc_version = run->options->gcc_version,
					.warnings = &run->warnings};
	if (run->options->writer->is_for_compiler && !run->options->listing && !choose_program(run, is_program, err))
		return false;
	if (!output_open(output, output_path(run->options), run->options->writes_in_place, err))
		return false;
	if (run->options->listing ? run_write_listing(run, output, err)
				  : run->options->writer->write(run->profile, &request, output, err))
		return true;
	output_discard(output);
	return false;
}

/* On success the output is still to be committed. */
static bool convert(struct run *run, struct output *output, struct error *err)
{
	progress_start_stage(&run->progress, "reading");
	if (!run_read_inputs(run, err) || !check_content(run, err))
		return false;
	if (run->options->no_kernel)
		transform_remove_kernel_frames(run->profile);
	progress_start_stage(&run->progress, "symbolizing");
	run->symbolize.host_names_only |= run->options->listing == LIST_PROCESSES;
	if (!symbolize_profile(run->profile, &run->symbolize, &run->warnings, err))
		return false;
	if (!run->options->raw_stacks)
		transform_elide_go_wrappers(run->profile, run->options->jobs);
	bool ok = !run->options->for_go_pgo || keep_for_go_pgo(run, err);
	if (ok)
		transform_named(run);
	statistics_compute(&run->statistics, run->profile, run->options->for_go_pgo);
	if (!run->options->listing)
		run_add_symbol_warnings(run);
	if (!ok)
		return false;
	progress_start_stage(&run->progress, "writing");
	return check_content(run, err) && run_check_gates(run, err) && write_profile(run, output, err);
}

static void run_deinit(struct run *run)
{
	vec_each (input, &run->inputs)
		free(input->path);
	vec_free(&run->inputs);
	profile_destroy(run->profile);
	intern_table_deinit(&run->input_folders);
	vec_free(&run->symbolize.input_folders);
	free(run->program);
	normalizer_deinit(&run->normalizer);
	tally_deinit(&run->tally);
	warnings_deinit(&run->warnings);
	statistics_deinit(&run->statistics);
}

bool run_pipeline(const struct options *options, struct error *err)
{
	struct run run = {.options = options};
	struct output output;
	progress_init(&run.progress, !options->quiet);
	bool ok = convert(&run, &output, err);
	progress_clear(&run.progress);
	/* The report goes first: if it cannot be written the run fails, and a failed run leaves no profile. */
	if (ok && options->report && !run_write_report(&run, NULL, err)) {
		output_discard(&output);
		ok = false;
	}
	ok = ok && output_commit(&output, err);
	struct error report_error;
	if (!ok && options->report && !run_write_report(&run, err, &report_error) &&
	    !text_equal(report_error.text, err->text))
		command_say(options->command, "error: %s", report_error.text);
	if (!options->quiet)
		run_print_summary(&run, ok && !options->listing);
	if (ok && options->chosen_output && !(options->report && text_equal(options->report, "-")))
		puts(options->chosen_output);
	run_deinit(&run);
	return ok;
}

void command_print_version(const struct command *command)
{
	printf("%s (topprof) %s\noptional features: %s\n", command->name, TOPPROF_VERSION, TOPPROF_FEATURES);
}

enum exit_status command_flush_output(const struct command *command)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_DONE;
	command_say(command, "error: cannot write standard output");
	return EXIT_UNREADABLE;
}

enum exit_status command_main(const struct command *command, int argc, char **argv)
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
		ok = check_options(&options, &err) && run_pipeline(&options, &err);
	bool only_prints = ok && (options.show_help || options.show_version);
	options_deinit(&options);
	if (ok)
		return only_prints ? command_flush_output(command) : EXIT_DONE;
	command_say(command, "error: %s", err.text);
	if (err.kind == ERR_USAGE)
		command_say(command, "try `%s --help`", command->name);
	return err.kind == ERR_USAGE ? EXIT_USAGE : err.kind == ERR_GATE ? EXIT_GATE : EXIT_UNREADABLE;
}
