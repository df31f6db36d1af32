/* pprof-diff: has a session compare two inputs, and shows the progress and the warnings. */
#pragma once

#include "cli/options.h"

/* Does all that the options ask for, and prints all but the error. */
bool compare_inputs(const struct options *options, struct error *err);
