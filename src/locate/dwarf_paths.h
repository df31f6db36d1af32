/* Where the further files of a binary's DWARF may lie. `owners` are the debug file, and then the binary, as found. */
#pragma once

#include "locate/locator.h"
#include "locate/search.h"

/* What dwz moved out of the debug file `from`, which states this path and id for it. */
void locate_dwarf_supplement(const struct locator *locator, const char *from, const char *path, const char *id,
			     struct search *search);
/* The .dwp files that are named after an owner. */
void locate_dwarf_packages(const struct locator *locator, const text_vec *owners, struct search *search);
/* A .dwo file. `directory` is where it was compiled, or NULL. */
void locate_split_unit(const struct locator *locator, const text_vec *owners, const char *directory, const char *path,
		       struct search *search);
