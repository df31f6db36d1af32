/* The converting commands are one pipeline with different defaults. */
#pragma once

#include <stdbool.h>

struct command {
	const char *name;
	const char *summary;  /* for apropos */
	const char *operands; /* for the usage line */
	const char *purpose;
	const char *default_input; /* or NULL */
	bool names_its_output;     /* after the first input, where others write to standard output */
};

enum exit_status { EXIT_DONE, EXIT_UNREADABLE, EXIT_USAGE, EXIT_GATE };

void command_print_version(const struct command *command);
enum exit_status command_main(const struct command *command, int argc, char **argv);
