/* ELF files by build id, from the servers in DEBUGINFOD_URLS or from earlier downloads. */
#pragma once

#include "locate/locator.h"
#include "locate/search.h"

typedef bool build_check(const char *path, const char *build_id);

/*
 * `kind` is "executable" or "debuginfo". A download enters the cache only if it passes `check`, since other runs may be
 * using what is there. Stops at the first file that is taken.
 */
void locate_on_debuginfod(const struct locator *locator, const char *build_id, const char *kind, build_check *check,
			  struct search *search);
