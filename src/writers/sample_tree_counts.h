#pragma once

#include "writers/sample_tree.h"
#include "writers/writer.h"

/* Fails if none of the program's samples has a line. Always deinit the tree. */
bool sample_tree_build(struct sample_tree *tree, const struct profile *profile, const struct write_request *request,
		       enum tree_dialect dialect, struct error *err);

/* For struct writer's `judge_leaves`. */
void sample_tree_judge_leaves(const struct profile *profile, const struct write_request *request,
			      enum tree_dialect dialect, enum sample_fate *fates);
