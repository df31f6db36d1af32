#pragma once

#include "binaries/code.h"

/* As unwinder.trace_branches. */
void branches_trace(struct profile *profile, struct code_files *files, const struct branch_counts *branches,
		    const struct branch_counts *ranges);
