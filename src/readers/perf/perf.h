/* Linux perf's perf.data, and Android simpleperf's. */
#pragma once

#include "readers/reader.h"

extern const struct reader perf_reader;

/* The header file of a recording in directory layout, for the caller to free, or NULL. */
char *perf_folder_entry(const char *folder);
