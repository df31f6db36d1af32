/*
 * The binary sample profile that `gcc -fauto-profile` reads, in this machine's byte order and unaligned: a table of
 * names, then the tree of functions. GCC 12 to 15 read version 2. GCC 16 reads version 3, which adds a summary of the
 * counts, a source file for each name and a time for each function.
 */
#include "writers/gcc.h"

#include "writers/gcc_bare_names.h"
#include "writers/gcc_call_sites.h"
#include "writers/gcc_summary.h"
#include "writers/gcc_version.h"
#include "writers/sample_tree_counts.h"
#include "writers/sample_tree_problems.h"

#define MAGIC 0x67636461U
#define TAG_SUMMARY 0xa8000000U
#define TAG_NAMES 0xaa000000U
#define TAG_FUNCTIONS 0xac000000U
#define TAG_MODULES 0xae000000U
#define UNKNOWN_FILE UINT32_MAX
#define INDIRECT_CALL_HISTOGRAM 3U

enum file_version { VERSION_2 = 2, VERSION_3 = 3 };

static void put_u32(byte_vec *out, size_t value)
{
	uint32_t word = (uint32_t)value;
	vec_append(out, (const uint8_t *)&word, sizeof word);
}

static void put_count(byte_vec *out, uint64_t count)
{
	count = MIN(count, INT64_MAX);
	vec_append(out, (const uint8_t *)&count, sizeof count);
}

static void put_position(byte_vec *out, struct position position)
{
	put_u32(out, position.offset << 16 | position.discriminator);
}

/* GCC 16 does not believe a 0, and may guess that such a block runs half of the time, so there `least` is 1. */
static void put_instance(byte_vec *out, struct intern_table *names, const struct instance *instance, uint64_t least)
{
	put_u32(out, intern_text(names, instance->name));
	put_u32(out, instance->lines.count);
	put_u32(out, instance->inlined.count);
	vec_each (line, &instance->lines) {
		put_position(out, line->position);
		put_u32(out, line->targets.count);
		put_count(out, MAX(line->count, least));
		vec_each (target, &line->targets) {
			put_u32(out, INDIRECT_CALL_HISTOGRAM);
			put_count(out, intern_text(names, target->name));
			put_count(out, target->count);
		}
	}
	vec_each (child, &instance->inlined) {
		put_position(out, (*child)->site);
		put_instance(out, names, *child, least);
	}
}

static void open_section(byte_vec *out, uint32_t tag)
{
	put_u32(out, tag);
	put_u32(out, 0); /* its length, which GCC ignores */
}

static void put_summary(byte_vec *out, const struct sample_tree *tree)
{
	struct gcc_summary summary = gcc_summary_of(tree);
	put_u32(out, TAG_SUMMARY);
	put_count(out, summary.total);
	put_count(out, summary.max_count);
	put_count(out, summary.max_head_count);
	put_count(out, summary.counts);
	put_count(out, summary.functions);
	put_count(out, GCC_PERCENTILES);
	for (size_t i = 0; i < GCC_PERCENTILES; i++) {
		put_u32(out, summary.percentiles[i].cutoff);
		put_count(out, summary.percentiles[i].min_count);
		put_count(out, summary.percentiles[i].counts);
	}
}

/*
 * A name without a file matches in every file, whereas one with the wrong file loses its counts. Files would not tell
 * static functions apart either, since GCC keeps only one for each name.
 */
static void put_names(byte_vec *out, const struct intern_table *names, enum file_version version)
{
	open_section(out, TAG_NAMES);
	if (version == VERSION_3)
		put_u32(out, 0); /* files */
	put_u32(out, names->entries.count);
	vec_each (name, &names->entries) {
		put_u32(out, name->size + 1);
		vec_append(out, (const uint8_t *)name->data, name->size + 1);
		if (version == VERSION_3)
			put_u32(out, UNKNOWN_FILE);
	}
}

/*
 * Before GCC 16, a function's counts are scaled down until its first block has the head count. A function that is
 * entered once and then loops would so become 0 throughout, or 1, which is never hot.
 */
static uint64_t head_count(const struct instance *function)
{
	enum { ENOUGH = 100 };
	return MAX(function->head, MIN(function->total / ENOUGH + 1, (uint64_t)ENOUGH));
}

static void put_functions(byte_vec *out, struct intern_table *names, const struct sample_tree *tree,
			  enum file_version version)
{
	open_section(out, TAG_FUNCTIONS);
	put_u32(out, tree->root.inlined.count);
	vec_each (function, &tree->root.inlined) {
		put_count(out, version == VERSION_2 ? head_count(*function) : (*function)->head);
		if (version == VERSION_3)
			put_count(out, 0); /* when it first ran, by which GCC can order functions: unknown */
		put_instance(out, names, *function, version == VERSION_3);
	}
}

static enum tree_dialect dialect_of(unsigned gcc)
{
	if (gcc >= FIRST_GCC_WITH_PACKED_DISCRIMINATORS)
		return FOR_GCC_16;
	return gcc >= FIRST_GCC_WITH_DISCRIMINATORS ? FOR_GCC_13 : FOR_GCC_12;
}

static bool write_tree(const struct sample_tree *tree, enum file_version version, struct output *output,
		       struct error *err)
{
	struct intern_table names = {0};
	byte_vec head = {0}, tail = {0};
	intern_text(&names, ""); /* GCC takes no function to have name 0 */
	put_functions(&tail, &names, tree, version);
	open_section(&tail, TAG_MODULES);
	put_u32(&tail, 0);

	put_u32(&head, MAGIC);
	put_u32(&head, version);
	put_u32(&head, 0);
	if (version == VERSION_3)
		put_summary(&head, tree);
	put_names(&head, &names, version);
	bool ok =
		output_write(output, head.items, head.count, err) && output_write(output, tail.items, tail.count, err);
	vec_free(&head);
	vec_free(&tail);
	intern_table_deinit(&names);
	return ok;
}

static bool check_discriminators(const struct profile *profile, const bool *is_program, unsigned gcc, struct error *err)
{
	const struct module *module = sample_tree_module_without_discriminators(profile, is_program);
	return !module ||
	       error_set(err, ERR_NOT_FOUND,
			 "GCC %u would count hot blocks as 0 without the discriminators of %s, which a pprof "
			 "file does not hold; name the program or its debug file with --binary",
			 gcc, profile_text(profile, module->path));
}

static bool gcc_write(const struct profile *profile, const struct write_request *request, struct output *output,
		      struct error *err)
{
	unsigned gcc = gcc_version_choose(profile, request);
	enum tree_dialect dialect = dialect_of(gcc);
	if (dialect != FOR_GCC_12 && !check_discriminators(profile, request->is_program, gcc, err))
		return false;
	struct sample_tree tree;
	bool ok = sample_tree_build(&tree, profile, request, dialect, err);
	if (ok && dialect != FOR_GCC_16)
		gcc_add_outlined_copies(&tree);
	if (ok && dialect != FOR_GCC_12 && gcc < FIRST_GCC_WITH_CALL_DISCRIMINATORS)
		gcc_add_call_site_aliases(&tree);
	ok = ok && write_tree(&tree, gcc >= FIRST_GCC_WITH_SUMMARY ? VERSION_3 : VERSION_2, output, err);
	sample_tree_deinit(&tree);
	return ok;
}

/* Releases differ only in discriminators, which cost no sample its place. */
static void gcc_judge_leaves(const struct profile *profile, const struct write_request *request,
			     enum sample_fate *fates)
{
	sample_tree_judge_leaves(profile, request, FOR_GCC_12, fates);
}

const struct writer gcc_writer = {
	.name = "gcc",
	.extension = ".afdo",
	.is_binary = true,
	.describes_one_program = true,
	.needs_discriminators = true,
	.counts = COUNTS_BY_LINE,
	.only_column = sample_tree_column,
	.judge_leaves = gcc_judge_leaves,
	.write = gcc_write,
};
