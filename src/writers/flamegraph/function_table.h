/* The page's table of functions. Its figures come from every sample, whatever the trees have to fold. */
#pragma once

#include "writers/flamegraph/page_data.h"

/* Lists functions, the heaviest first, until the data has `size_limit` bytes. Sets data->listed. */
void function_table_write(struct page_data *data, size_t size_limit);
