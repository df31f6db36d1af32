/*
 * What topprof-fleet has pprof-fixup do for it, as `pprof-fixup --fleet-step STEP [options]`. The options are those of
 * topprof-fleet. Further words come on standard input, each ended by a NUL. This is no interface for users: it changes
 * along with src/fleet/steps.py, which describes each step.
 */
#pragma once

#include "cli/command.h"

#define FLEET_STEP_FLAG "--fleet-step"

/* `argv[0]` is the step's name. */
enum exit_status fleet_step_main(int argc, char **argv);
