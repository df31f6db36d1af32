/* The command line. One table describes the options, for parsing and for --help. */
#pragma once

#include "cli/command.h"
#include "session/settings.h"

struct given_option {
	const struct option_spec *spec;
	const char *argument;
};

/* Strings point into argv. */
struct options {
	const struct command *command;
	struct settings settings;
	input_spec_vec inputs;
	string_list input_paths;        /* owns those that options_add_input added */
	char *chosen_output;            /* owns settings.output if the command chose it */
	VEC(struct given_option) given; /* in their order */
	double min_inputs;              /* percent */
	bool quiet, verbose, show_help, show_version;
};

struct option_spec {
	const char *name;     /* NULL for a heading, whose text is `help` */
	char letter;          /* or 0 */
	const char *argument; /* its name in the help, or NULL if it takes none */
	const char *help;
	/* Says in `err` only what is wrong with the argument. */
	bool (*apply)(struct options *options, void *field, const char *argument, struct error *err);
	size_t field; /* offset in struct options */
};

/* Ends with an entry that has no help. For one thread. */
const struct option_spec *option_table_of(const struct command *command);

/* The defaults. */
void options_init(struct options *options, const struct command *command);
/* Release `options` also on failure. */
bool options_parse(struct options *options, const struct command *command, int argc, char **argv, struct error *err);
void options_add_input(struct options *options, const char *argument, uint64_t weight);
void options_deinit(struct options *options);
void options_print_help(const struct command *command);
