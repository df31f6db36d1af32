/*
 * A primal-dual Newton method. At the optimum each node has a potential, each arc's marginal cost equals the drop in
 * potential along it, and flow * rate = samples. Linearized, these are the equations of a network of conductors.
 */
#include "pgo/counts/circulation.h"

#include <math.h>

#include "base/macros.h"

enum { BOLD_STEPS = 16, MAX_STEPS = 48 };
/* The least share of itself that a flow or rate keeps in one step. */
static const double LEAST_KEPT = 0.1;

uint32_t circulation_add_arc(struct circulation *c, uint32_t from, uint32_t to, struct arc arc)
{
	arc.rate = arc.samples / arc.flow;
	vec_push(&c->ends, (struct conductor){from, to});
	vec_push(&c->arcs, arc);
	c->node_count = MAX(c->node_count, MAX(from, to) + 1);
	return (uint32_t)c->arcs.count - 1;
}

bool circulation_prepare(struct circulation *c)
{
	c->potentials = xcalloc(c->node_count, sizeof *c->potentials);
	c->changes = xcalloc(c->node_count, sizeof *c->changes);
	c->conductances = xcalloc(c->arcs.count, sizeof *c->conductances);
	c->variances = xcalloc(c->arcs.count, sizeof *c->variances);
	return laplacian_init(&c->laplacian, c->node_count, c->ends.items, c->ends.count);
}

void circulation_deinit(struct circulation *c)
{
	vec_free(&c->ends);
	vec_free(&c->arcs);
	laplacian_deinit(&c->laplacian);
	free(c->potentials);
	free(c->changes);
	free(c->conductances);
	free(c->variances);
	*c = (struct circulation){0};
}

/* Moves the potentials by a full Newton step, and gives the matching change of each flow. */
static void find_step(struct circulation *c, double *steps)
{
	memset(c->changes, 0, c->node_count * sizeof *c->changes);
	for (size_t i = 0; i < c->arcs.count; i++) {
		const struct arc *arc = &c->arcs.items[i];
		struct conductor ends = c->ends.items[i];
		double x = arc->flow, pull = arc->stiffness * x, per_flow = 1 / (pull + arc->rate);
		double price = arc->slope + pull + (c->potentials[ends.to] - c->potentials[ends.from]);
		c->conductances[i] = x * per_flow;
		steps[i] = (arc->samples - price * x) * per_flow;
		if (ends.from != ends.to) {
			c->changes[ends.to] += x + steps[i];
			c->changes[ends.from] -= x + steps[i];
		}
	}
	laplacian_factor(&c->laplacian, c->conductances);
	laplacian_solve(&c->laplacian, c->changes);
	for (size_t i = 0; i < c->arcs.count; i++)
		steps[i] -= c->conductances[i] * (c->changes[c->ends.items[i].to] - c->changes[c->ends.items[i].from]);
	for (uint32_t node = 0; node < c->node_count; node++)
		c->potentials[node] += c->changes[node];
}

/* The share of the step that takes no flow below LEAST_KEPT of itself. */
static double safe_length(const struct circulation *c, const double *steps)
{
	double steepest = 1 - LEAST_KEPT;
	for (size_t i = 0; i < c->arcs.count; i++)
		steepest = MAX(steepest, -steps[i] / c->arcs.items[i].flow);
	return (1 - LEAST_KEPT) / steepest;
}

/* Returns the largest relative change that the full step asks for, which is not a number if any flow is not. */
static double take_step(struct circulation *c, const double *steps, double length)
{
	double largest = 0, sum = 0;
	for (size_t i = 0; i < c->arcs.count; i++) {
		struct arc *arc = &c->arcs.items[i];
		double per_flow = 1 / arc->flow, change = steps[i] * per_flow;
		double rate_step = arc->samples * per_flow - arc->rate * (1 + change);
		arc->flow *= MAX(1 + length * change, LEAST_KEPT);
		arc->rate = MAX(arc->rate + length * rate_step, arc->rate * LEAST_KEPT);
		largest = MAX(largest, fabs(change));
		sum += change;
	}
	return isfinite(sum) ? largest : NAN;
}

/*
 * In a large network some flow always asks to fall below 0, and shortening the whole step for it would stall the rest.
 * So at first only that flow is held back, and the next step mends the imbalance. Later steps are shortened, as that
 * cannot go round in circles.
 */
bool circulation_solve(struct circulation *c, double tolerance)
{
	double *steps = c->variances, change = 1;
	for (int i = 0; i < MAX_STEPS && change > tolerance; i++) {
		find_step(c, steps);
		change = take_step(c, steps, i < BOLD_STEPS ? 1 : safe_length(c, steps));
	}
	return !isnan(change);
}

/* An arc's own variance is its conductance. The rest of the network lies in series with it, and narrows it. */
void circulation_find_variances(struct circulation *c)
{
	const double least_share = 1e-9; /* below which the difference is rounding error */
	laplacian_invert(&c->laplacian, c->variances);
	for (size_t i = 0; i < c->arcs.count; i++)
		c->variances[i] = c->conductances[i] * MAX(1 - c->conductances[i] * c->variances[i], least_share);
}
