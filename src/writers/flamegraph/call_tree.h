/* The samples as a tree of calls, in which all lines of a function share a node. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* page.js has the same values. */
enum { FRAME_INLINED = 1, FRAME_KERNEL = 2, FRAME_WITHOUT_MODULE = 4 };

/* These two have no padding. Their texts are indexes into call_tree.texts. */
struct tree_frame {
	uint32_t name, module, flags;
};

struct tree_place {
	uint64_t file, line;
};

struct tree_node {
	uint32_t parent, frame;
	uint32_t place; /* the line with the most weight */
	uint64_t place_weight, self;
};

struct call_tree {
	struct intern_table texts, frames, places;
	VEC(struct tree_node) nodes; /* the root comes first, and each parent before its children */
};

/* Fills a zeroed tree, which needs call_tree_deinit either way. Fails if the column has a negative value. */
bool call_tree_build(struct call_tree *tree, const struct profile *profile, uint32_t column, struct error *err);
void call_tree_deinit(struct call_tree *tree);
