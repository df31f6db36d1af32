#include "cli/descriptions.h"

int main(int argc, char **argv)
{
	return (int)command_main(&pprof_fixup_command, argc, argv);
}
