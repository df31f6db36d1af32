/*
 * --pgo go. Go's compiler reads only the two innermost frames of a stack, as a call from one to the other, and finds
 * that call by its distance from the caller's first line. So each stack is cut to its innermost Go frame and the
 * caller of that, which keeps the profile small enough to commit.
 */
#pragma once

#include "base/error.h"
#include "pgo/program.h"

/* The sets of columns that the compiler takes, best first, as --sample-type spells them. Ends with NULL. */
extern const char *const pgo_go_column_lists[];

/*
 * Keeps the samples of one Go program and its Go libraries, each as a leaf and its true caller, without labels. That
 * is the first of `named`, or else the busiest. Sets `chosen` to its path, for the caller to free. Fails, saying how to
 * record, if the compiler could make nothing of the result.
 */
bool pgo_go_keep_calls(struct profile *profile, const named_file_vec *named, char **chosen, uint64_t *dropped,
		       struct warnings *warnings, struct error *err);
