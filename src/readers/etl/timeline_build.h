/* Reads the events about processes, threads and sampling intervals. regions.c reads those about code. */
#pragma once

#include "readers/etl/prescan.h"
#include "readers/etl/timeline.h"

/* Fills a zeroed timeline. */
void timeline_build(struct timeline *timeline, const struct prescan *prescan);
