/*
 * The most likely flow through a network in which as much enters each node as leaves it. An arc with flow x costs
 *
 *	slope * x - samples * log(x) + stiffness * x * x / 2
 *
 * The first two terms are the negative log-likelihood of a Poisson count whose mean is slope * x. The last lets a
 * normally distributed belief from outside the network join in. The sum is convex, so there is one best flow.
 */
#pragma once

#include "pgo/counts/laplacian.h"

struct arc {
	double slope, samples, stiffness; /* `samples` is above 0, which keeps the flow so too */
	double flow;                      /* a guess above 0, to start from */
	double rate;                      /* the solver's own: samples / flow, once it has converged */
};

struct circulation {
	VEC(struct conductor) ends;
	VEC(struct arc) arcs;
	uint32_t node_count;

	struct laplacian laplacian;
	double *potentials, *changes;     /* for each node */
	double *conductances, *variances; /* for each arc */
};

/* A zeroed circulation is empty. Returns the arc's index. Every arc must lie on a cycle, and no cycle may be free. */
uint32_t circulation_add_arc(struct circulation *circulation, uint32_t from, uint32_t to, struct arc arc);
/* After the last arc. False if the network is too tangled to solve. */
bool circulation_prepare(struct circulation *circulation);
void circulation_deinit(struct circulation *circulation);

/*
 * Stops once no flow changes by more than the share `tolerance`. Costs may be changed between calls. False if the flows
 * are no longer numbers.
 */
bool circulation_solve(struct circulation *circulation, double tolerance);
/* After solving, fills in `variances`: how uncertain each flow is, given all arcs. */
void circulation_find_variances(struct circulation *circulation);
