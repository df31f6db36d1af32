#include "cli/usage_checks.h"

#include <stdio.h>

#include "base/os/file.h"
#include "base/os/process.h"

bool usage_check_output(const struct settings *settings, bool is_binary, struct error *err)
{
	const char *output = settings_output_path(settings);
	if (text_equal(output, "-") && is_binary && process_is_terminal(fileno(stdout)))
		return error_set(err, ERR_USAGE,
				 "not writing binary data to a terminal; use -o FILE or redirect the output");
	if (settings->report && (text_equal(settings->report, output) || files_are_same(settings->report, output)))
		return error_set(err, ERR_USAGE, "the profile and the report cannot both go to %s", output);
	return true;
}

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
	if (settings->against && is_written(settings, settings->against))
		return error_set(err, ERR_USAGE, "%s is named by --against, and would be overwritten",
				 settings->against);
	const char *kallsyms = settings->binaries.kallsyms;
	if (kallsyms && is_written(settings, kallsyms))
		return error_set(err, ERR_USAGE, "%s is named by --kallsyms, and would be overwritten", kallsyms);
	return true;
}

bool usage_check_inputs(const struct options *options, struct error *err)
{
	const struct settings *settings = &options->settings;
	if (settings->for_go_pgo && (settings->selection.labels || settings->group_by.count))
		return error_set(err, ERR_USAGE,
				 "--pgo go writes no labels, so it goes with neither --label nor --group-by");
	if (settings->for_go_pgo && settings->max_depth == 1)
		return error_set(
			err, ERR_USAGE,
			"--pgo go does not go with --max-depth 1, which leaves no calls for the compiler to read");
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
