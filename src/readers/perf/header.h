/* The file header, and the tables that it points to. */
#pragma once

#include "readers/perf/recording.h"

/* Reads all that stands outside the records. */
bool recording_read_header(struct perf_recording *recording, struct error *err);
