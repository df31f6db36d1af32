/* The records that describe processes and their mappings, and those that report losses. */
#pragma once

#include "readers/perf/recording.h"

void task_record_apply(struct perf_recording *recording, struct perf_record record);
