/* The text sample profile that `clang -fprofile-sample-use` and rustc's `-Zprofile-sample-use` read. */
#include "writers/llvm.h"

#include "base/text.h"
#include "writers/sample_tree_counts.h"
#include "writers/sample_tree_problems.h"

static void put_text(text_buffer *out, const char *text)
{
	text_append_bytes(out, text, strlen(text));
}

/* There are several numbers for each line of the program, and printf would take most of the time. */
static void put_number(text_buffer *out, const char *prefix, uint64_t number)
{
	char digits[20], *end = digits + sizeof digits, *first = end;
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	put_text(out, prefix);
	text_append_bytes(out, first, (size_t)(end - first));
}

static void put_position(text_buffer *out, struct position position, int depth)
{
	for (int i = 1; i < depth; i++)
		put_text(out, " ");
	put_number(out, " ", position.offset);
	if (position.discriminator)
		put_number(out, ".", position.discriminator);
	put_text(out, ":");
}

static void put_named_count(text_buffer *out, const char *name, uint64_t count)
{
	put_text(out, " ");
	put_text(out, name);
	put_number(out, ":", count);
}

static void put_body(text_buffer *out, const struct instance *instance, int depth)
{
	vec_each (line, &instance->lines) {
		put_position(out, line->position, depth);
		put_number(out, " ", line->count);
		vec_each (target, &line->targets)
			put_named_count(out, target->name, target->count);
		put_text(out, "\n");
	}
	vec_each (child, &instance->inlined) {
		put_position(out, (*child)->site, depth);
		put_named_count(out, (*child)->name, (*child)->total);
		put_text(out, "\n");
		put_body(out, *child, depth + 1);
	}
}

static void put_function(text_buffer *out, const struct instance *function)
{
	put_text(out, function->name);
	put_number(out, ":", function->total);
	put_number(out, ":", function->head);
	put_text(out, "\n");
	put_body(out, function, 1);
}

static bool llvm_write(const struct profile *profile, const struct write_request *request, struct output *output,
		       struct error *err)
{
	struct sample_tree tree;
	text_buffer out = {0};
	bool ok = sample_tree_build(&tree, profile, request, FOR_LLVM, err);
	const struct module *module = sample_tree_module_without_discriminators(profile, request->is_program);
	if (ok && module)
		warning_add(
			request->warnings,
			"the DWARF of %s was not read and a pprof file has no discriminators, so blocks that share a "
			"line lose their counts; name the program or its debug file with --binary",
			profile_text(profile, module->path));
	vec_each (function, &tree.root.inlined)
		put_function(&out, *function);
	ok = ok && output_write(output, out.items, out.count, err);
	vec_free(&out);
	sample_tree_deinit(&tree);
	return ok;
}

static void llvm_judge_leaves(const struct profile *profile, const struct write_request *request,
			      enum sample_fate *fates)
{
	sample_tree_judge_leaves(profile, request, FOR_LLVM, fates);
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
