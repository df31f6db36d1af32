#include "cli/compare.h"
#include "cli/convert.h"
#include "cli/descriptions.h"

int main(int argc, char **argv)
{
	return (int)options_main(&pprof_diff_command, compare_inputs, argc, argv);
}
