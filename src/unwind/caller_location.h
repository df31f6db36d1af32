/* What a search for a skipped caller found, and the location that stands for it. */
#pragma once

#include "unwind/functions.h"

enum caller_kind {
	CALLER_NOT_FOUND,
	CALLER_AT_SITE,      /* the address lies in its call */
	CALLER_IN_FUNCTION,  /* the address is its entry, and the site is unknown */
	CALLER_IN_GO_FRAMES, /* the address is one of several sites, which share its outer frames */
	CALLER_KIND_COUNT
};

struct found_caller {
	enum caller_kind kind;
	uint32_t first_frame; /* the innermost that they share */
	uint64_t address;
};

/* Adds it to the profile. NO_ID if there is none, or its function has no name. `demangle` may be NULL. */
uint32_t caller_location(struct profile *profile, uint32_t module, const struct functions *functions,
			 const struct found_caller *caller, char *(*demangle)(const char *name));
