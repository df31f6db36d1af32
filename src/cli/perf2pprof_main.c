#include "cli/convert.h"
#include "cli/descriptions.h"

int main(int argc, char **argv)
{
	return (int)convert_main(&perf2pprof_command, argc, argv);
}
