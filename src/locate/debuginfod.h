/* ELF files by build id, from the servers in DEBUGINFOD_URLS or from earlier downloads. */
#pragma once

#include "locate/locator.h"
#include "locate/search.h"

/* `kind` is "executable" or "debuginfo". Stops at the first file that is taken. A refused one is not kept. */
void locate_on_debuginfod(const struct locator *locator, const char *build_id, const char *kind, struct search *search);
