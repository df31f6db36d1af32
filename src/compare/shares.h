/*
 * What two profiles give each function and call, as shares of their totals. An inlined call counts as any other, so the
 * shares do not depend on what a build inlined.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum side { SIDE_BASE, SIDE_NEW, SIDE_COUNT };

struct function_shares {
	double self[SIDE_COUNT], total[SIDE_COUNT];
};

#define UNKNOWN_SITE UINT64_MAX

/* The innermost call of a stack, by the key that a compiler finds it under. */
struct call_shares {
	uint32_t pair; /* numbers its caller and callee together */
	uint64_t site; /* the distance from the caller's start line, or UNKNOWN_SITE */
	double weight[SIDE_COUNT];
};

struct side_totals {
	uint32_t column;
	double total;
	double samples;   /* as many of equal weight would be as exact as these are */
	double with_name; /* the share whose leaf has a function's name */
	double with_call; /* the share that the calls add up to */
};

/* Zeroed when empty. */
struct shares {
	struct intern_table names;
	VEC(struct function_shares) functions; /* for each name */
	VEC(struct call_shares) calls;
	struct pair_map pairs, call_by_site;
	struct side_totals sides[SIDE_COUNT];
};

/* Takes the profile's default column. Fails if that has no shares, as when it is all 0 or has negative values. */
bool shares_add(struct shares *shares, enum side side, const struct profile *profile, struct error *err);
void shares_deinit(struct shares *shares);
