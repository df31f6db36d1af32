#pragma once

#include "readers/etl/prescan.h"

/* Plays a prescanned trace to a collector, and fills the zeroed result. */
bool etl_replay(const struct etl_trace *trace, const struct prescan *prescan, const struct read_request *request,
		struct read_result *result, struct error *err);
