/*
 * Finds the caller that a frame-pointer walk skipped between a leaf and its grandparent.
 *
 * The grandparent's call instruction names the missing function; if that call is indirect, the candidates are those
 * that Go's runtime calls there, those that other stacks show there, or the leaf's only caller. Their calls that can
 * reach the leaf are the candidate sites. Among several, the recording's other samples decide. If they do not, the
 * function is given without a line, or nothing is: a wrong edge is worse than a missing one.
 */
#pragma once

#include "unwind/evidence.h"
#include "unwind/go_callees.h"
#include "unwind/sole_callers.h"

/* Set the first three fields, and zero the rest. */
struct caller_search {
	struct profile *profile;
	struct evidence *evidence;
	char *(*demangle)(const char *name); /* may be NULL */

	struct pair_map answers; /* by the grandparent and the leaf's function: a location plus one, or 0 */
	struct intern_table direct_questions; /* many grandparents call one function */
	u32_vec direct_answers;
	u64_vec functions;                /* entries of the candidates for the missing function */
	VEC(struct candidate_site) sites; /* their calls that may have led to the leaf */
	u64_vec destinations;
	struct go_callees go_callees;
	struct sole_callers sole_callers;
};

/* Takes two locations. Returns the one between them, which it adds to the profile, or NO_ID. */
uint32_t caller_search_find(struct caller_search *search, uint32_t leaf, uint32_t grandparent);
void caller_search_deinit(struct caller_search *search);
