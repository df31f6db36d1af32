/* Decides which blocks did not run. Having no sample proves that only where there would otherwise be some. */
#pragma once

#include "pgo/counts/closed_graph.h"

/*
 * Sets `is_cold`, from flows that were solved over the whole graph. A branch is cold if it took less than `cold_share`
 * of its block's flow. What stays warm includes every seen vertex, and is strongly connected.
 */
void cold_blocks_find(struct closed_graph *closed, double cold_share);
