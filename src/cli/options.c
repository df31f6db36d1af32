#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>

#include "base/os/file.h"
#include "base/os/process.h"
#include "cli/descriptions.h"
#include "cli/environment.h"

/* getopt's code for table entry i is FIRST_CODE + i, and for an operand, 1. */
enum { OPERAND = 1, FIRST_CODE = 256 };

static const struct option_spec *spec_for(const struct option_spec *option_table, int code)
{
	if (code >= FIRST_CODE)
		return &option_table[code - FIRST_CODE];
	const struct option_spec *spec = option_table;
	while (spec->help && (!code || spec->letter != code))
		spec++;
	return spec->help ? spec : NULL;
}

/* Abbreviations are refused: a later option could make one ambiguous, and so break a script. */
static bool is_abbreviated(const struct option_spec *spec, const char *word)
{
	return text_starts_with(word, "--") && strcspn(word + 2, "=") != strlen(spec->name);
}

void options_add_input(struct options *options, const char *argument, uint64_t weight)
{
	size_t first = options->input_paths.count;
	path_expand_argument(argument, &options->input_paths);
	for (size_t i = first; i < options->input_paths.count; i++)
		vec_push(&options->inputs,
			 (struct input_spec){.path = options->input_paths.items[i], .weight = weight});
}

static bool apply_option(struct options *options, int code, const char *word, struct error *err)
{
	if (code == OPERAND) {
		options_add_input(options, optarg, WEIGHT_ONE);
		return true;
	}
	const struct option_spec *spec = spec_for(option_table_of(options->command), code == ':' ? optopt : code);
	if (!spec || is_abbreviated(spec, word))
		return error_set(err, ERR_USAGE, "unknown option %s", word);
	if (code == ':' || (spec->argument && !*optarg))
		return error_set(err, ERR_USAGE, "--%s needs %s", spec->name, spec->argument);
	vec_push(&options->given, (struct given_option){spec, optarg});
	return spec->apply(options, (char *)options + spec->field, optarg, err) ||
	       error_prefix(err, "--%s %s", spec->name, optarg);
}

void options_init(struct options *options, const struct command *command)
{
	*options = (struct options){.command = command};
	settings_init(&options->settings);
	options->settings.binaries.places.environment = environment_for_locating();
	options->settings.stdin_is_terminal = process_is_terminal(0);
}

static char *output_named_after(const char *input, const char *extension)
{
	static const char *const endings[] = {"/",    "\\",   ".gz", ".zst", ".xz",          ".bz2",  ".tar",
					      ".tgz", ".zip", ".7z", ".cab", ".diagsession", ".vspx", ".etl"};
	AUTO_FREE char *path = xstrdup(input + (*input == '@'));
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (text_ends_with_any_case(path, endings[i]))
			path[strlen(path) - strlen(endings[i])] = '\0';
	const char *name = path_base_name(path);
	return text_format("%s%s", name[strspn(name, ".-")] ? name : "trace", extension);
}

bool options_parse(struct options *options, const struct command *command, int argc, char **argv, struct error *err)
{
	options_init(options, command);
	const struct option_spec *option_table = option_table_of(command);
	VEC(struct option) long_options = {0};
	text_buffer letters = {0};
	text_append(&letters, "-:");
	for (const struct option_spec *spec = option_table; spec->help; spec++) {
		int code = FIRST_CODE + (int)(spec - option_table);
		if (spec->name)
			vec_push(&long_options, (struct option){spec->name, spec->argument != NULL, NULL, code});
		if (spec->letter)
			text_append(&letters, "%c%s", spec->letter, spec->argument ? ":" : "");
	}
	vec_push(&long_options, (struct option){0});

	bool ok = true;
	optind = 0;
	for (int word = 1, code; ok && (code = getopt_long(argc, argv, letters.items, long_options.items, NULL)) != -1;
	     word = optind)
		ok = apply_option(options, code, argv[word], err);
	for (; optind < argc; optind++)
		options_add_input(options, argv[optind], WEIGHT_ONE);
	if (!options->inputs.count && command->default_input)
		vec_push(&options->inputs, (struct input_spec){.path = command->default_input, .weight = WEIGHT_ONE});
	if (options->inputs.count && command->names_its_output && !options->settings.output &&
	    !options->settings.listing)
		options->settings.output = options->chosen_output =
			output_named_after(options->inputs.items[0].path, options->settings.writer->extension);
	struct settings *settings = &options->settings;
	settings->diff.is_report_only = command->compares && settings->report && text_equal(settings->report, "-") &&
					!settings->output && settings->diff.format == DIFF_TEXT;
	vec_free(&long_options);
	vec_free(&letters);
	return ok;
}

void options_deinit(struct options *options)
{
	free(options->chosen_output);
	vec_free(&options->inputs);
	vec_free(&options->given);
	string_list_deinit(&options->input_paths);
	settings_deinit(&options->settings);
}

void options_print_help(const struct command *command)
{
	enum { HELP_COLUMN = 30 };
	printf("Usage: %s [options] %s\n%s\n%s\n", command->name, command->operands, command->purpose,
	       inputs_help(command));
	for (const struct option_spec *spec = option_table_of(command); spec->help; spec++) {
		if (!spec->name) {
			printf("\n%s:\n", spec->help);
			continue;
		}
		int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
		width += printf("--%s %s", spec->name, spec->argument ? spec->argument : "");
		printf("%s%*s%s\n", width < HELP_COLUMN ? "" : "\n",
		       width < HELP_COLUMN ? HELP_COLUMN - width : HELP_COLUMN, "", spec->help);
	}
	printf("\nExit status: " EXIT_STATUS_HELP ", " GATE_STATUS_HELP ".\n");
}
