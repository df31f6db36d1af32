/* Asks caller_search about each distinct pair of a grandparent and a leaf's function, on all cores. */
#pragma once

#include "unwind/evidence.h"
#include "unwind/settings.h"

/* For each faulty stack, the location of the caller that it skips, or NO_ID. The result is for the caller to free. */
uint32_t *caller_questions_answer(struct profile *profile, const struct evidence *evidence,
				  const struct unwinder_settings *settings);
