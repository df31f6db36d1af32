/* --pgo go: what Go's compiler needs and no more. */
#pragma once

#include "base/error.h"
#include "profile/main_module.h"

/* Keeps the columns that the compiler takes. For each input, before merging. */
bool transform_pgo_go_columns(struct profile *profile, uint64_t *dropped, struct error *err);

/*
 * Keeps the samples of one Go program, each as a leaf and its true caller, without labels. `wanted` may be NULL, for
 * the busiest. Sets `chosen` to its path, for the caller to free. Fails, saying how to record, if the compiler could
 * make nothing of the result.
 */
bool transform_pgo_go(struct profile *profile, const struct program_identity *wanted, char **chosen, uint64_t *dropped,
		      struct error *err);
