/* The text sample profile that `clang -fprofile-sample-use` and rustc's `-Zprofile-sample-use` read. */
#include "writers/llvm.h"

#include <inttypes.h>

#include "base/text.h"
#include "writers/sample_tree.h"

static void put_position(text_buffer *out, struct position position, int depth)
{
	text_append(out, "%*s%" PRIu32, depth, "", position.offset);
	if (position.discriminator)
		text_append(out, ".%" PRIu32, position.discriminator);
	text_append(out, ": ");
}

static void put_body(text_buffer *out, const struct instance *instance, int depth)
{
	vec_each (line, &instance->lines) {
		put_position(out, line->position, depth);
		text_append(out, "%" PRIu64, line->count);
		vec_each (target, &line->targets)
			text_append(out, " %s:%" PRIu64, target->name, target->count);
		text_append(out, "\n");
	}
	vec_each (child, &instance->inlined) {
		put_position(out, (*child)->site, depth);
		text_append(out, "%s:%" PRIu64 "\n", (*child)->name, (*child)->total);
		put_body(out, *child, depth + 1);
	}
}

static bool llvm_write(const struct profile *profile, const struct write_request *request, struct output *output,
		       struct error *err)
{
	struct sample_tree tree;
	text_buffer out = {0};
	bool ok = sample_tree_build(&tree, profile, request->is_program, FOR_LLVM, err);
	const struct module *module = sample_tree_module_without_discriminators(profile, request->is_program);
	if (ok && module)
		warning_add(
			request->warnings,
			"the DWARF of %s was not read and a pprof file has no discriminators, so blocks that share a "
			"line lose their counts; name the program or its debug file with --binary",
			profile_text(profile, module->path));
	vec_each (function, &tree.root.inlined) {
		text_append(&out, "%s:%" PRIu64 ":%" PRIu64 "\n", (*function)->name, (*function)->total,
			    (*function)->head);
		put_body(&out, *function, 1);
	}
	ok = ok && output_write(output, out.items, out.count, err);
	vec_free(&out);
	sample_tree_deinit(&tree);
	return ok;
}

static void llvm_judge_leaves(const struct profile *profile, const struct write_request *request,
			      enum sample_fate *fates)
{
	sample_tree_judge_leaves(profile, request->is_program, FOR_LLVM, fates);
}

const struct writer llvm_writer = {
	.name = "llvm",
	.extension = ".prof",
	.describes_one_program = true,
	.needs_discriminators = true,
	.counts = COUNTS_BY_LINE,
	.only_column = sample_tree_column,
	.judge_leaves = llvm_judge_leaves,
	.write = llvm_write,
};
