/* What the commands say about themselves, in --help and in their man pages. */
#pragma once

#include "cli/command.h"

#define EXIT_STATUS_HELP "0 done, 1 unreadable input or output, 2 wrong usage"
#define GATE_STATUS_HELP "3 a gate failed"

/* These take their options from a table. */
extern const struct command perf2pprof_command, etl2pprof_command, pprof_fixup_command, pprof_diff_command,
	topprof_fleet_command;

static inline const char *inputs_help(const struct command *command)
{
	if (command->runs_on_spark)
		return "INPUT is a file, folder, glob or @LIST. It, -o and --report may be URLs of Hadoop's file "
		       "systems.";
	return command->compares ? "Each is a recording or profile, a folder or @LIST of them, or - for standard input."
				 : "Several inputs are merged. FILE may be a folder, @LIST, or - for standard input.";
}

/* These list their options in `purpose`: each on an indented line, with two spaces before its meaning. */
extern const struct command addr2line_pdb_command, nm_pdb_command;
