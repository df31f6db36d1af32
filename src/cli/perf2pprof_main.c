#include "cli/command.h"

int main(int argc, char **argv)
{
	static const struct command command = {
		.name = "perf2pprof",
		.operands = "[FILE...]",
		.purpose = "Turns Linux perf recordings (default: ./perf.data) into a symbolized pprof profile.",
		.default_input = "perf.data",
	};
	return (int)command_main(&command, argc, argv);
}
