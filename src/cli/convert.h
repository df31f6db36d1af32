/*
 * The converting commands are one program with different defaults. It parses the options into settings, has a session
 * do the work, and shows the progress, the summary and any error.
 */
#pragma once

#include "cli/options.h"

/* Does all that the options ask for, and prints all but the error. */
bool convert(const struct options *options, struct error *err);

enum exit_status convert_main(const struct command *command, int argc, char **argv);
