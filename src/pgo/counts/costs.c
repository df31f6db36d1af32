/*
 * A timer interrupts once the oldest unfinished instruction is done, so a sample lands on the instruction after the
 * slow one. The samples at an instruction therefore cost what ran before it: the one above it, or at a block's start,
 * the branch that led there.
 *
 * Some costs are steadier than others. A load takes one cycle or hundreds, so samples after it are trusted less. The
 * figures are rounded from exact counts of the benchmark's programs, except its held-out one; docs/counts.md has the
 * method.
 */
#include "pgo/counts/costs.h"

#include <math.h>

#include "base/macros.h"

struct cost {
	double time;  /* 1 is the average */
	double trust; /* the share of a sample that counts as evidence */
};

static struct cost cost_of(const struct flow_instruction *instruction)
{
	switch (instruction->operation) {
	case OPERATION_UNBOUNDED:
		return (struct cost){50, 0.0001};
	case OPERATION_ATOMIC:
		return (struct cost){30, 0.02};
	case OPERATION_DIVIDE:
		return (struct cost){15, 0.05};
	case OPERATION_CALL:
	case OPERATION_INDIRECT_CALL: /* the time of the return */
		return (struct cost){1.5, 0.5};
	case OPERATION_PUSH_POP:
		return (struct cost){1.2, 1};
	case OPERATION_NOP:
		return (struct cost){0.3, 1};
	default:
		break;
	}
	if (instruction->memory & MEMORY_READ)
		return instruction->memory & MEMORY_IS_NEAR ? (struct cost){1.5, 0.3} : (struct cost){2, 0.1};
	if (instruction->memory & MEMORY_WRITE)
		return (struct cost){0.8, 0.7};
	if (instruction->operation == OPERATION_FLOAT || instruction->operation == OPERATION_MULTIPLY)
		return (struct cost){1, 0.5};
	if (instruction->operation == OPERATION_COMPARE)
		return (struct cost){0.35, 1};
	return (struct cost){0.5, 1};
}

static struct cost cost_of_edge(const struct flow_graph *graph, const struct flow_edge *edge)
{
	const struct flow_block *from = &graph->blocks.items[edge->from];
	const struct flow_instruction *last =
		&graph->instructions.items[from->first_instruction + from->instruction_count - 1];
	if (edge->kind == EDGE_TABLE)
		return (struct cost){0.8, 0.5};
	if (last->operation == OPERATION_BRANCH || last->operation == OPERATION_JUMP)
		return (struct cost){0.3, 1};
	return cost_of(last);
}

/* Which edge into a block was taken is not known yet, so their costs are averaged, and the least trust holds. */
static void find_arrival_costs(const struct flow_graph *graph, struct cost *arrivals)
{
	AUTO_FREE uint32_t *ways = xcalloc(graph->blocks.count, sizeof *ways);
	for (size_t b = 0; b < graph->blocks.count; b++)
		arrivals[b] = (struct cost){2, 0.3}; /* of a call, or of unwinding */
	ways[graph->entry] = 1;
	vec_each (edge, &graph->edges) {
		struct cost cost = cost_of_edge(graph, edge), *arrival = &arrivals[edge->to];
		uint32_t count = ++ways[edge->to];
		arrival->time += (cost.time - arrival->time) / count;
		arrival->trust = count == 1 ? cost.trust : MIN(arrival->trust, cost.trust);
	}
}

void costs_weigh_blocks(const struct flow_graph *graph, const double *samples, bool is_called_indirectly,
			struct block_evidence *evidence)
{
	AUTO_FREE struct cost *arrivals = xcalloc(graph->blocks.count, sizeof *arrivals);
	find_arrival_costs(graph, arrivals);
	for (size_t b = 0; b < graph->blocks.count; b++) {
		const struct flow_block *block = &graph->blocks.items[b];
		struct block_evidence sum = {0};
		struct cost cost = arrivals[b];
		for (uint32_t i = block->first_instruction; i < block->first_instruction + block->instruction_count;
		     i++) {
			/* A wrongly predicted call lets the first instructions arrive late. */
			if (is_called_indirectly && b == graph->entry && i < block->first_instruction + 3)
				cost = (struct cost){10, 0.3};
			sum.samples += cost.trust * samples[i];
			sum.cost += cost.trust * cost.time;
			cost = cost_of(&graph->instructions.items[i]);
		}
		/* Among many samples the error is in the costs, not in chance, so more of them add less and less. */
		double trust = 2 * sum.cost + 0.01, shrink = sqrt(trust / (trust + sum.samples));
		evidence[b] = (struct block_evidence){sum.samples * shrink, sum.cost * shrink};
	}
}
