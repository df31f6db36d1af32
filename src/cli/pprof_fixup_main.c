#include "cli/convert.h"
#include "cli/descriptions.h"

int main(int argc, char **argv)
{
	return (int)convert_main(&pprof_fixup_command, argc, argv);
}
