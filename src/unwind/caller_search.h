/*
 * Finds the caller that a frame-pointer walk skipped between a leaf and its grandparent.
 *
 * The grandparent's call instruction names the missing function; if that call is indirect, the candidates are those
 * that Go's runtime calls there, those that other stacks show there, or the leaf's only caller. Their calls that can
 * reach the leaf are the candidate sites. Among several, the recording's other samples decide. If they do not, the
 * function is given without a line, or nothing is: a wrong edge is worse than a missing one.
 */
#pragma once

#include "unwind/caller_location.h"
#include "unwind/go_callees.h"
#include "unwind/sole_callers.h"

/* One thread's search. Set the first three fields, which threads may share, and zero the rest. */
struct caller_search {
	const struct evidence *evidence;
	struct decoded_bodies *decoded;
	struct sole_callers *sole_callers;

	struct pair_map calls_by_module;
	VEC(struct calls *) calls;
	struct intern_table direct_questions; /* many grandparents call one function */
	VEC(struct found_caller) direct_answers;
	u64_vec functions;                /* entries of the candidates for the missing function */
	VEC(struct candidate_site) sites; /* their calls that may have led to the leaf */
	u64_vec destinations;
	struct go_callees go_callees;
};

/* Takes two locations in known functions. The answer, which lies in the grandparent's module, does not depend on
 * earlier questions. */
struct found_caller caller_search_find(struct caller_search *search, uint32_t leaf, uint32_t grandparent);
void caller_search_deinit(struct caller_search *search);
