#include "cli/binutils.h"

#include <stdio.h>

#include "base/os/process.h"
#include "cli/command.h"
#include "cli/environment.h"

enum exit_status binutils_answer_flag(const struct command *command, int flag)
{
	if (flag == 'V')
		command_print_version(command);
	else
		fprintf(flag == 'h' ? stdout : stderr, "Usage: %s %s\n%s", command->name, command->operands,
			command->purpose);
	return flag == 'V' || flag == 'h' ? command_flush_output(command) : EXIT_USAGE;
}

struct pe_lookup *binutils_open(const struct command *command, const char *path, bool should_demangle)
{
	struct error err;
	struct locate_environment environment = environment_for_locating();
	struct pe_lookup *lookup = pe_lookup_open(path, &environment, should_demangle, &err);
	if (!lookup)
		command_say(command, "error: %s", err.text);
	else if (pe_lookup_problem(lookup))
		command_say(command, "warning: %s", pe_lookup_problem(lookup));
	return lookup;
}

void binutils_print_name(const char *name)
{
	AUTO_FREE char *shown = xstrdup(name);
	for (char *letter = shown; *letter; letter++)
		if ((unsigned char)*letter < ' ')
			*letter = '?';
	process_print(stdout, shown);
}

enum exit_status binutils_finish(const struct command *command, struct pe_lookup *lookup)
{
	pe_lookup_close(lookup);
	return command_flush_output(command);
}
