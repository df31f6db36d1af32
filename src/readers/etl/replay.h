#pragma once

#include "readers/etl/survey.h"

/* Plays a surveyed trace to a collector, and fills the zeroed result. */
bool etl_replay(const struct etl_trace *trace, const struct survey *survey, const struct read_request *request,
		struct read_result *result, struct error *err);
