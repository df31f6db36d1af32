#include "cli/command.h"

int main(int argc, char **argv)
{
	static const struct command command = {
		.name = "etl2pprof",
		.operands = "FILE...",
		.purpose =
			"Turns Windows ETW traces into a symbolized pprof profile, by default named after the first.",
		.names_its_output = true,
	};
	return (int)command_main(&command, argc, argv);
}
