#include <stdio.h>

#include "base/text.h"
#include "cli/descriptions.h"
#include "cli/manual/manual.h"

const struct documented_command documented_commands[] = {
	{&perf2pprof_command, true},    {&etl2pprof_command, true},
	{&pprof_fixup_command, true},   {&pprof_diff_command, true},
	{&topprof_fleet_command, true}, {&addr2line_pdb_command, false},
	{&nm_pdb_command, false},       {0},
};

static bool print_document(const char *kind, const char *name)
{
	const struct documented_command *documented = documented_commands;
	while (documented->command && !text_equal(documented->command->name, name))
		documented++;
	if (documented->command && text_equal(kind, "man"))
		print_man_page(documented);
	else if (documented->uses_option_table && text_equal(kind, "bash"))
		print_bash_completion(documented->command);
	else if (documented->uses_option_table && text_equal(kind, "zsh"))
		print_zsh_completion(documented->command);
	else
		return false;
	return true;
}

int main(int argc, char **argv)
{
	if (argc != 3 || !print_document(argv[1], argv[2])) {
		fputs("usage: write-manual man|bash|zsh COMMAND\n", stderr);
		return EXIT_USAGE;
	}
	return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_DONE : EXIT_UNREADABLE;
}
