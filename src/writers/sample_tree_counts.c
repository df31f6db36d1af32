/*
 * Turns counts of instructions and calls into counts of lines, by llvm-profgen's rules, to which Clang's thresholds
 * are tuned.
 */
#include "writers/sample_tree_counts.h"

#include "writers/llvm_start_lines.h"
#include "writers/sample_tree_problems.h"
#include "writers/sample_tree_stacks.h"

/* GCC moves the rest of a function to "name.part.0" and calls that, which is no second entry into the function. */
static void count_heads(struct sample_tree_builder *b, const struct execution *execution, bool of_rests)
{
	vec_each (part, &execution->parts) {
		bool is_rest = strstr(profile_text(b->profile, part->symbol), ".part.");
		struct instance *function =
			part->entries && is_rest == of_rests ? tree_place(b, part->entry)->outermost : NULL;
		if (function)
			function->head = is_rest ? MAX(function->head, part->entries)
						 : add_saturating(function->head, part->entries);
	}
}

/* A total counts every byte of code that ran, with a line or without. */
static void count_instructions(struct sample_tree_builder *b, const struct execution *execution)
{
	vec_each (instruction, &execution->instructions) {
		tree_count_instruction(b, instruction->location, instruction->count);
		const struct count_destination *place = tree_place(b, instruction->location);
		uint64_t bytes = multiply_saturating(instruction->count, MAX(instruction->size, 1));
		if (place->innermost)
			place->innermost->total = add_saturating(place->innermost->total, bytes);
	}
}

/* GCC would take the target of a direct call for one of an indirect call on the same line. */
static void count_calls(struct sample_tree_builder *b, const struct execution *execution)
{
	vec_each (branch, &execution->branches) {
		bool is_call = branch->kind == BRANCH_CALL || branch->kind == BRANCH_TAIL_CALL;
		if (!is_call || branch->to == NO_ID || (branch->is_direct && b->dialect != FOR_LLVM))
			continue;
		struct call_target *target = tree_call_target(b, branch->from, branch->to);
		if (!target)
			continue;
		target->count = add_saturating(target->count, branch->count);
		/* Copies of a call add up here, whereas its line has only the busiest. */
		struct line_count *line = destination_line(tree_place(b, branch->from));
		line->calls = add_saturating(line->calls, branch->count);
		line->is_counted = true;
	}
}

bool sample_tree_build(struct sample_tree *tree, const struct profile *profile, const struct write_request *request,
		       enum tree_dialect dialect, struct error *err)
{
	struct sample_tree_builder b;
	tree_builder_init(&b, tree, profile, request, dialect);
	const struct execution *execution = request->execution;
	AUTO_FREE int64_t *start_lines = dialect == FOR_LLVM ? llvm_start_lines(profile, request) : NULL;
	b.start_lines = start_lines;
	count_heads(&b, execution, false);
	count_heads(&b, execution, true);
	tree_count_stacks(&b, execution);
	count_instructions(&b, execution);
	count_calls(&b, execution);
	bool has_lines = b.line_indexes.count;
	sample_tree_finish(tree, dialect);
	tree_builder_deinit(&b);
	return (has_lines && tree->root.total) || sample_tree_explain_no_lines(profile, request->is_program, err);
}

void sample_tree_judge_leaves(const struct profile *profile, const struct write_request *request,
			      enum tree_dialect dialect, enum sample_fate *fates)
{
	struct sample_tree tree;
	struct sample_tree_builder b;
	tree_builder_init(&b, &tree, profile, request, dialect);
	vec_each (sample, &profile->samples)
		if (sample->depth)
			fates[sample->frames[0]] = tree_place(&b, sample->frames[0])->fate;
	tree_builder_deinit(&b);
	sample_tree_deinit(&tree);
}
