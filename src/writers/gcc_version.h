/* Which GCC a profile is written for. Releases differ in the file's layout and in how they look a statement up. */
#pragma once

#include "writers/writer.h"

enum {
	OLDEST_GCC = 12,
	FIRST_GCC_WITH_DISCRIMINATORS = 13,
	FIRST_GCC_WITH_CALL_DISCRIMINATORS = 16, /* in its DWARF, for inlined calls */
	FIRST_GCC_WITH_PACKED_DISCRIMINATORS = 16,
	FIRST_GCC_WITH_SUMMARY = 16,
	NEWEST_GCC = 16,
};

/* The requested version or else the program's, from OLDEST_GCC to NEWEST_GCC. Warns of whatever it has to assume. */
unsigned gcc_version_choose(const struct profile *profile, const struct write_request *request);
