#pragma once

#include "binaries/binaries.h"

/* As unwinder.trace_branches. */
void branches_trace(struct profile *profile, struct binaries *binaries, const struct branch_counts *branches,
		    const struct branch_counts *ranges);
