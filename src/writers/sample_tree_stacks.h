#pragma once

#include "writers/sample_tree_builder.h"

/* Counts the code that `execution` does not cover. The tree must have the heads that it gives, and no line's count. */
void tree_count_stacks(struct sample_tree_builder *b, const struct execution *execution);
