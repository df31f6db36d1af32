/* How often a program's code ran: from branch records if there are any, and else inferred from the samples. */
#pragma once

#include "base/warnings.h"
#include "binaries/binaries.h"
#include "profile/execution.h"

struct counts_request {
	struct binaries *binaries;
	const bool *is_program; /* for each module */
	/* For a format that goes by lines. It gets instructions in place of jumps, and can do without the code. */
	bool lists_instructions;
	unsigned jobs;
	struct warnings *warnings;
};

/* Adds locations without names to the profile. Deinit `execution` either way. */
bool counts_find(struct execution *execution, struct profile *profile, const struct counts_request *request,
		 struct error *err);
