/*
 * The converting commands are one program with different defaults. It parses the options into settings, has a session
 * do the work, and shows the progress, the summary and any error.
 */
#pragma once

#include "cli/options.h"

/* Does all that the options ask for, and prints all but the error. */
bool convert(const struct options *options, struct error *err);

/* Parses the command line, shows the help or calls `run`, and prints any error. */
enum exit_status options_main(const struct command *command,
			      bool (*run)(const struct options *options, struct error *err), int argc, char **argv);
enum exit_status convert_main(const struct command *command, int argc, char **argv);
