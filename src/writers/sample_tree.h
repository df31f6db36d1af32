/*
 * What Clang's and GCC's sample profiles both hold: for each function of one program, counts by line, and the functions
 * that were inlined into it. docs/clang-gcc.md says how the counts come about.
 */
#pragma once

#include "profile/profile.h"

/* A line, counted from its function's start line. */
struct position {
	uint32_t offset, discriminator;
};

/* Offsets wrap where a line comes before its function's start; those go last. */
static inline uint64_t position_order(struct position position)
{
	return (uint64_t)position.offset << 32 | position.discriminator;
}

struct call_target {
	const char *name;
	uint64_t count;
};

struct line_count {
	struct position position;
	uint64_t count;
	VEC(struct call_target) targets; /* heaviest first */
	uint64_t calls;                  /* to the targets, where calls were counted and not taken from stacks */
	bool is_counted;                 /* so a count of 0 says that it did not run */
};

struct instance {
	const char *name;
	struct position site; /* where it was inlined, if it was */
	int64_t start_line;   /* tells apart functions of one name */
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

/* The count of the first line that has one, which may be that of a function inlined there. It stands in for a head. */
uint64_t instance_first_count(const struct instance *instance);

/* Puts a tree in order once it has all counts. Until then a total leaves out what was inlined. */
void sample_tree_finish(struct sample_tree *tree, enum tree_dialect dialect);
void sample_tree_deinit(struct sample_tree *tree);

/* For struct writer's `only_column`. */
uint32_t sample_tree_column(const struct profile *profile);
