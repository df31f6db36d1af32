#include "cli/command.h"

#include <stdio.h>

#include "base/os/process.h"
#include "base/text.h"

void command_print_line(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = text_vformat(format, args);
	va_end(args);
	AUTO_FREE char *printable = text_printable(text);
	AUTO_FREE char *line = text_format("%s\n", printable);
	process_print(stderr, line);
}

void command_say(const struct command *command, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = text_vformat(format, args);
	va_end(args);
	command_print_line("%s: %s", command->name, text);
}

void command_print_version(const struct command *command)
{
	printf("%s (topprof) %s\noptional features: %s\n", command->name, TOPPROF_VERSION, TOPPROF_FEATURES);
}

enum exit_status command_flush_output(const struct command *command)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_DONE;
	command_say(command, "error: cannot write standard output");
	return EXIT_UNREADABLE;
}
