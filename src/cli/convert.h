/*
 * The converting commands are one program with different defaults. It parses the options into settings, has a session
 * do the work, and shows the progress, the summary and any error.
 */
#pragma once

#include "cli/options.h"
#include "session/load.h"

bool convert_check_options(const struct options *options, struct error *err);

/* Does all that the options ask for, and prints all but the error. */
bool convert(const struct options *options, struct error *err);
/* The same, with another way to the profile than session_load. */
typedef bool profile_loader(struct session *session, const void *context, struct loaded_profile *loaded,
			    struct error *err);
bool convert_loaded(const struct options *options, profile_loader *load, const void *context, struct error *err);

/* Parses the command line, shows the help or calls `run`, and prints any error. */
enum exit_status options_main(const struct command *command,
			      bool (*run)(const struct options *options, struct error *err), int argc, char **argv);
enum exit_status convert_main(const struct command *command, int argc, char **argv);
