/* What a person reads on standard error after a run. */
#pragma once

#include "base/stage_times.h"
#include "cli/options.h"
#include "session/loaded_profile.h"

/* Unless the run `succeeded` in writing a profile, prints only the warnings. */
void summary_print(const struct options *options, const struct warnings *warnings, const struct loaded_profile *loaded,
		   bool succeeded);
void summary_print_warnings(const struct options *options, const struct warnings *warnings);
void summary_print_times(const struct stage_times *times);
