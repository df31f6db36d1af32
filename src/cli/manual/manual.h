/* Man pages and shell completion, written to standard output during the build. */
#pragma once

#include "cli/command.h"

struct documented_command {
	const struct command *command;
	bool uses_option_table;
};

/* Ends with an entry that has no command. */
extern const struct documented_command documented_commands[];

void print_man_page(const struct documented_command *documented);
/* Only for commands that use the option table. */
void print_bash_completion(const struct command *command);
void print_zsh_completion(const struct command *command);
