/* A flame graph as one HTML page that needs nothing else. */
#pragma once

#include "writers/writer.h"

extern const struct writer flamegraph_writer;

/* Column 0 is the base profile and column 1 the new one; they are compared as shares of their totals. */
bool flamegraph_write_difference(const struct profile *profile, const char *base_name, const char *new_name,
				 struct output *output, struct error *err);
