#include "cli/convert.h"
#include "cli/descriptions.h"
#include "cli/fleet_steps.h"

int main(int argc, char **argv)
{
	if (argc > 2 && text_equal(argv[1], FLEET_STEP_FLAG))
		return (int)fleet_step_main(argc - 2, argv + 2);
	return (int)convert_main(&pprof_fixup_command, argc, argv);
}
