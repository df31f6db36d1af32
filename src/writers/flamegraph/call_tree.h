/* The samples as a tree of calls, or of callers, in which all lines of a function share a node. */
#pragma once

#include "writers/flamegraph/page_data.h"

/* Writes nodes, the heaviest first, until the data has `size_limit` bytes. The function table must come before. */
void call_tree_write(struct page_data *data, enum walk_direction direction, size_t size_limit);
