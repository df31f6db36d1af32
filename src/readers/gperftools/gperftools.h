/* The profiles that gperftools writes: binary ones of CPU time, and text ones of the heap and its growth. */
#pragma once

#include "readers/reader.h"

extern const struct reader gperftools_cpu_reader, gperftools_heap_reader;
