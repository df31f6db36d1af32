/*
 * What Clang's and GCC's sample profiles both hold: for each function of one program, counts by line, and the functions
 * that were inlined into it. docs/clang-gcc.md says how the counts come about.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"
#include "writers/writer.h"

/* A line, counted from its function's start line. */
struct position {
	uint32_t offset, discriminator;
};

struct call_target {
	const char *name;
	uint64_t count;
};

struct line_count {
	struct position position;
	uint64_t count;
	VEC(struct call_target) targets; /* heaviest first */
};

struct instance {
	const char *name;
	struct position site; /* where it was inlined, if it was */
	uint64_t total, head;
	VEC(struct line_count) lines;   /* in order */
	VEC(struct instance *) inlined; /* likewise */
};

enum tree_dialect {
	FOR_LLVM,
	FOR_GCC_16, /* its discriminators also tell how the code was copied */
	FOR_GCC_13,
	FOR_GCC_12, /* without discriminators: of several counts for one line, it would keep the last */
};

struct sample_tree {
	struct instance root; /* its `inlined` are the program's functions, heaviest first */
	struct intern_table names;
};

/* `is_program` has a flag for each module. Fails if none of their samples has a line. Always deinit the tree. */
bool sample_tree_build(struct sample_tree *tree, const struct profile *profile, const bool *is_program,
		       enum tree_dialect dialect, struct error *err);
void sample_tree_deinit(struct sample_tree *tree);

/* For struct writer's `only_column` and `judge_leaves`. */
uint32_t sample_tree_column(const struct profile *profile);
void sample_tree_judge_leaves(const struct profile *profile, const bool *is_program, enum tree_dialect dialect,
			      enum sample_fate *fates);

/* One of the program's modules whose lines came from a pprof file, which has no discriminators, or else NULL. */
const struct module *sample_tree_module_without_discriminators(const struct profile *profile, const bool *is_program);
