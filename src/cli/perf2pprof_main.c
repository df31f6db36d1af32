#include "cli/descriptions.h"

int main(int argc, char **argv)
{
	return (int)command_main(&perf2pprof_command, argc, argv);
}
