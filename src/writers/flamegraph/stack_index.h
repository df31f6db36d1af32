/* A profile's stacks as the page sees them: inlined calls are frames, and all lines of a function share a name. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* A plain page shows one column, and a differential page two: the base, then the new profile. */
enum { MAX_SIDES = 2 };

struct side_weights {
	uint64_t of[MAX_SIDES];
};

/* data.js has the same values. */
enum { SHOWN_KERNEL = 1, SHOWN_WITHOUT_MODULE = 2, SHOWN_PROGRAM = 4 };

/* These two have no padding. */
struct shown_function {
	uint32_t name; /* in stack_index.names */
	string_id module;
	uint32_t flags;
};

struct shown_line {
	uint32_t function;
	string_id file;
	uint64_t number;
};

/* One frame of a location. Those of a location are neighbours, outermost first. */
struct stack_step {
	uint32_t frame; /* twice the function, plus 1 if it is inlined */
	uint32_t line;
	bool is_outermost, is_innermost;
};

struct stack_index {
	const struct profile *profile;
	uint32_t sides, columns[MAX_SIDES];
	const char *side_names[MAX_SIDES];
	struct side_weights total;
	struct intern_table names, functions, lines;
	VEC(struct stack_step) steps; /* the first stands for an empty stack */
	struct step_range {
		uint32_t outermost, innermost;
	} * ranges; /* for each location that a sample with weight has */
};

/* A position in one sample's stack, which moves in one direction. */
struct stack_walk {
	const uint32_t *location;
	uint32_t locations_left, step;
	struct side_weights weights;
};

enum walk_direction { TO_CALLEES, TO_CALLERS };

/* The caller sets the fields before `total`, and calls stack_index_deinit either way. */
bool stack_index_build(struct stack_index *index, struct error *err);
void stack_index_deinit(struct stack_index *index);

/* False for a sample without weight. */
bool stack_walk_start(struct stack_walk *walk, const struct stack_index *index, size_t sample,
		      enum walk_direction direction);
/* False at the stack's end, where the walk then stays. */
bool stack_walk_advance(struct stack_walk *walk, const struct stack_index *index, enum walk_direction direction);

/* The sum of the sides' shares, by which the page chooses what to keep. */
double stack_index_importance(const struct stack_index *index, struct side_weights weights);

/* Line numbers are those of the new profile, unless only the base has weight. */
static inline uint32_t side_for_lines(struct side_weights weights)
{
	return weights.of[1] != 0;
}

static inline void side_weights_add(struct side_weights *sum, struct side_weights more)
{
	for (size_t side = 0; side < MAX_SIDES; side++)
		sum->of[side] += more.of[side];
}

static inline bool side_weights_any(struct side_weights weights)
{
	return weights.of[0] || weights.of[1];
}

static inline const struct shown_function *stack_index_function(const struct stack_index *index, uint32_t function)
{
	return index->functions.entries.items[function].data;
}

static inline const struct shown_line *stack_index_line(const struct stack_index *index, uint32_t line)
{
	return index->lines.entries.items[line].data;
}
