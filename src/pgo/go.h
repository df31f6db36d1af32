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
 * Keeps the samples of one Go program, each as a leaf and its true caller, without labels. `wanted` may be NULL, for
 * the busiest. Sets `chosen` to its path, for the caller to free. Fails, saying how to record, if the compiler could
 * make nothing of the result.
 */
bool pgo_go_keep_calls(struct profile *profile, const struct program_identity *wanted, char **chosen, uint64_t *dropped,
		       struct error *err);
