/* A flame graph as one HTML page that needs nothing else. */
#pragma once

#include "writers/writer.h"

extern const struct writer flamegraph_writer;
