/* Stands in for the converter that pprof runs when it is given a perf.data file. */
#include <getopt.h>
#include <stdio.h>

#include "base/os/file.h"
#include "base/os/process.h"
#include "cli/convert.h"

static const char usage[] = "usage: perf_to_profile -i PERF_DATA -o PROFILE [-f] [-j]";

static bool parse_flags(struct options *options, int argc, char **argv, struct error *err)
{
	const char *input = NULL;
	bool overwrite = false;
	/* -j allows the unaligned mappings of `perf inject --jit`, which need no allowing here. */
	for (int flag; (flag = getopt(argc, argv, ":i:o:fj")) != -1;) {
		if (flag == 'i')
			input = optarg;
		else if (flag == 'o')
			options->settings.output = optarg;
		else if (flag == 'f')
			overwrite = true;
		else if (flag != 'j')
			return error_set(err, ERR_USAGE, "%s", usage);
	}
	if (!input || !options->settings.output || optind < argc)
		return error_set(err, ERR_USAGE, "%s", usage);
	if (!overwrite && file_status_of(options->settings.output).kind != FILE_MISSING)
		return error_set(err, ERR_IO, "%s exists; -f overwrites it", options->settings.output);
	vec_push(&options->inputs, (struct input_spec){.path = input, .weight = WEIGHT_ONE});
	return true;
}

int main(int argc, char **argv)
{
	static const struct command command = {.name = "perf_to_profile"};
	process_init(command.name);
	struct options options;
	options_init(&options, &command);
	/* pprof reads the result through a descriptor that it opened beforehand. */
	options.settings.writes_in_place = true;
	options.settings.selection.columns_as_recorded = true;
	struct error err = {0};
	bool ok = parse_flags(&options, argc, argv, &err) && convert(&options, &err);
	options_deinit(&options);
	if (!ok)
		command_say(&command, "error: %s", err.text);
	return ok ? EXIT_DONE : EXIT_UNREADABLE;
}
