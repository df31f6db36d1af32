/* Grows a sample tree: finds each location's place in it, and adds counts there. */
#pragma once

#include "writers/sample_tree_names.h"
#include "writers/writer.h"

/* Where a location's counts go. */
struct count_destination {
	struct instance *outermost; /* NULL if it has no place */
	struct instance *innermost; /* as far in as names and lines reach */
	const char *callee_name;    /* of the outermost function, as a call's target */
	uint32_t line;              /* index in the innermost's lines, if `fate` is FATE_WRITTEN */
	uint32_t line_id;           /* the same line's number among all of the tree's */
	uint32_t factor;            /* the copies that unrolling or vectorizing made of its code */
	enum sample_fate fate;
	bool is_known;
};

struct sample_tree_builder {
	struct sample_tree *tree;
	const struct profile *profile;
	const bool *is_program;
	enum tree_dialect dialect;
	const struct execution *execution;
	struct compiler_names names;
	const int64_t *start_lines;            /* NULL, or for each function 0 or a better one than its own */
	struct count_destination *by_line_run; /* two for each: without line 0 and with it */
	struct intern_table instance_keys, line_keys;
	VEC(struct instance *) instances;
	u32_vec line_indexes;
	struct pair_map target_indexes, build_line_indexes;
	u64_vec build_line_counts; /* what each module has added to each line */
};

/* Starts `tree` empty. It outlives the builder. */
void tree_builder_init(struct sample_tree_builder *b, struct sample_tree *tree, const struct profile *profile,
		       const struct write_request *request, enum tree_dialect dialect);
void tree_builder_deinit(struct sample_tree_builder *b);

const struct count_destination *tree_place(struct sample_tree_builder *b, uint32_t location);
/* Returns by how much its line's count grew. */
uint64_t tree_count_instruction(struct sample_tree_builder *b, uint32_t location, uint64_t count);
/* NULL if either end has no place. Valid until the line gets another target. */
struct call_target *tree_call_target(struct sample_tree_builder *b, uint32_t from, uint32_t to);

/* NULL if it has none. Valid until another location is placed. */
static inline struct line_count *destination_line(const struct count_destination *place)
{
	return place->fate == FATE_WRITTEN ? &place->innermost->lines.items[place->line] : NULL;
}
