#pragma once

#include "writers/sample_tree.h"

/* Lets GCC 13 to 15 find the hot inlined calls whose discriminators they left out of the DWARF. */
void gcc_add_call_site_aliases(struct sample_tree *tree);
