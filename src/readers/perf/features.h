/* What a recording says about itself, in feature sections or in the records that stand for them in a pipe. */
#pragma once

#include "readers/perf/recording.h"

bool feature_is_used(uint64_t feature);
void feature_apply(struct perf_recording *recording, uint64_t feature, struct cursor content);
/* Call once the attrs have been read. */
void features_name_events(struct perf_recording *recording);
void header_record_apply(struct perf_recording *recording, struct perf_record record);
