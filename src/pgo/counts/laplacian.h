/*
 * Solves the linear equations of a network of conductors, by eliminating one node after another. Control flow graphs
 * are nearly trees, so taking the node with the fewest neighbours each time keeps the work linear. Each step only adds
 * positive numbers, which keeps it accurate over conductances of any magnitude.
 */
#pragma once

#include "base/vec.h"

struct conductor {
	uint32_t from, to;
};

struct laplacian {
	VEC(struct elimination) steps;
	VEC(struct neighbour) neighbours;
	u32_vec pairs;       /* for each step, the entry between each two of its neighbours */
	u32_vec given;       /* the entry of each conductor, or NO_ID if its ends are one node */
	VEC(double) entries; /* the conductance between two nodes, or after laplacian_invert their resistance */
};

/* Plans the elimination. False if the graph is so tangled that the work would not be linear. Deinit it either way. */
bool laplacian_init(struct laplacian *laplacian, uint32_t node_count, const struct conductor *conductors, size_t count);
void laplacian_deinit(struct laplacian *laplacian);

/* Takes a conductance for each conductor. */
void laplacian_factor(struct laplacian *laplacian, const double *conductances);
/* Turns the current that enters each node into its potential. */
void laplacian_solve(const struct laplacian *laplacian, double *nodes);
/* Gives the effective resistance between the ends of each conductor. */
void laplacian_invert(struct laplacian *laplacian, double *resistances);
