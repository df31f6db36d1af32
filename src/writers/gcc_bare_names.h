#pragma once

#include "writers/sample_tree.h"

/* Lets GCC 12 to 15 find the counts of the inlined C++ functions that have no linkage name. */
void gcc_add_outlined_copies(struct sample_tree *tree);
