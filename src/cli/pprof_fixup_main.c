#include "cli/command.h"

int main(int argc, char **argv)
{
	static const struct command command = {
		.name = "pprof-fixup",
		.operands = "[FILE...]",
		.purpose = "Retypes, symbolizes, merges and trims profiles (default: standard input).",
		.default_input = "-",
	};
	return (int)command_main(&command, argc, argv);
}
