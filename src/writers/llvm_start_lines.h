#pragma once

#include "writers/writer.h"

/*
 * For each function that a PDB gave as a procedure, the line that Clang counts offsets from. 0 for the others, and
 * where it was not found, which is warned of. For the caller to free.
 */
int64_t *llvm_start_lines(const struct profile *profile, const struct write_request *request);
