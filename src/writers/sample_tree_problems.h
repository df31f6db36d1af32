/* What keeps a program's debug information from giving a good sample profile, and what to do about it. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* For a program none of whose samples has a place in the tree. Always returns false. */
bool sample_tree_explain_no_lines(const struct profile *profile, const bool *is_program, struct error *err);

/* One of the program's modules whose lines came from a pprof file, which has no discriminators, or else NULL. */
const struct module *sample_tree_module_without_discriminators(const struct profile *profile, const bool *is_program);
