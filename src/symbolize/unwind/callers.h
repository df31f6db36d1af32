#pragma once

#include "profile/finisher.h"
#include "symbolize/unwind/code_files.h"

/* Puts back the callers that frame-pointer walks skipped, and labels the stacks where it cannot. */
void callers_recover(struct profile *profile, struct code_files *files, struct caller_counts *counts,
		     struct warnings *warnings);
