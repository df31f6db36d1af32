/* Combinations of options that no command takes. */
#pragma once

#include "cli/options.h"

/* That the output does not go to a terminal if it is binary, nor where the report goes. */
bool usage_check_output(const struct settings *settings, bool is_binary, struct error *err);
/* That the inputs can be read as the options say, and that no file of the user's would be overwritten. */
bool usage_check_inputs(const struct options *options, struct error *err);
