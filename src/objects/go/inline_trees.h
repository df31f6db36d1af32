/* Finds Go's inline trees, to which the tables' header does not point. Only for this folder. */
#pragma once

#include "objects/go/layout.h"

/* Sets `function_data` to the one of `pointers` that leads to the trees. Fails if none does, or more than one. */
bool go_inline_trees_find(struct go_table *table, const struct go_pointers *pointers, struct error *err);
