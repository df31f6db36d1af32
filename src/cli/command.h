/* What all commands share: their description, their exit statuses and how they print. */
#pragma once

#include "base/error.h"

struct command {
	const char *name;
	const char *summary;  /* for apropos */
	const char *operands; /* for the usage line */
	const char *purpose;
	const char *default_input; /* or NULL */
	bool names_its_output;     /* after the first input, where others write to standard output */
	bool runs_on_spark;        /* and so has further options */
	bool compares;             /* its two inputs, where others merge them */
};

enum exit_status { EXIT_DONE, EXIT_UNREADABLE, EXIT_USAGE, EXIT_GATE };

void command_print_version(const struct command *command);
/* Returns the status with which to end after printing. */
enum exit_status command_flush_output(const struct command *command);

/* These print a line on standard error, with control characters made harmless. command_say puts the name first. */
void command_print_line(const char *format, ...) PRINTF_LIKE(1);
void command_say(const struct command *command, const char *format, ...) PRINTF_LIKE(2);
