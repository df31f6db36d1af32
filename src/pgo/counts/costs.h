/* What a block's samples say of how often it ran, given what its instructions cost. */
#pragma once

#include "objects/code/flow_graph.h"

/* As if `samples` had been drawn from a Poisson distribution with the mean `cost` times the block's count. */
struct block_evidence {
	double samples, cost;
};

/* `samples` is by instruction and `evidence` by block. An average instruction costs 1. */
void costs_weigh_blocks(const struct flow_graph *graph, const double *samples, bool is_called_indirectly,
			struct block_evidence *evidence);
