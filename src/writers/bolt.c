/*
 * The .fdata that `llvm-bolt -data` reads, in its form for branch records. A line is one edge:
 *
 *	1 caller 1c 1 callee 0 0 250
 *
 * Each end is 1, a symbol and a hexadecimal offset, or "0 [unknown] 0". Mispredictions and the count follow.
 *
 * BOLT derives the rest. A block's count is the sum of the edges into it, so fall-throughs are written too, and a
 * function's is the sum of the edges to its offset 0. A part that was split off is a function of its own to BOLT. One
 * edge that does not fit BOLT's own flow graph makes it discard all edges of that function.
 */
#include "writers/bolt.h"

#include <inttypes.h>

#include "base/text.h"
#include "writers/linked_binary.h"
#include "writers/sample_tree.h"

struct fdata {
	const struct profile *profile;
	const struct execution *execution;
	char **names;        /* for each part; NULL if it has none */
	uint64_t *explained; /* for each part, the entries that the edges so far account for */
	bool *ran;           /* for each part, whether an edge so far leaves it */
	text_buffer text;
};

static bool can_hold(const char *name)
{
	return !strchr(name, '\n');
}

/* BOLT tells local symbols of one name apart as "name/1", "name/2" and so on, and numbers a lone one too. */
static char *name_of(const struct profile *profile, const struct executed_part *part)
{
	if (linked_binary_judge_part(profile, part, can_hold) != FATE_WRITTEN)
		return NULL;
	text_buffer name = {0};
	for (const char *c = profile_text(profile, part->symbol); *c; c++) {
		if (*c == ' ' || *c == '\\')
			text_append_bytes(&name, "\\", 1);
		text_append_bytes(&name, c, 1);
	}
	if (part->is_local)
		text_append(&name, "/%" PRIu32, part->earlier_namesakes + 1);
	return name.items;
}

static bool is_named(const struct fdata *fdata, uint32_t part)
{
	return part != NO_ID && fdata->names[part];
}

static void put_end(struct fdata *fdata, uint32_t part, uint32_t location)
{
	if (is_named(fdata, part))
		text_append(&fdata->text, "1 %s %" PRIx64 " ", fdata->names[part],
			    execution_offset(fdata->execution, fdata->profile, part, location));
	else
		text_append(&fdata->text, "0 [unknown] 0 ");
}

static void put_edge(struct fdata *fdata, const struct executed_branch *edge)
{
	put_end(fdata, edge->from_part, edge->from);
	put_end(fdata, edge->to_part, edge->to);
	text_append(&fdata->text, "0 %" PRIu64 "\n", MIN(edge->count, (uint64_t)INT64_MAX));
}

static void put_branch(struct fdata *fdata, const struct executed_branch *branch)
{
	/* BOLT lets only a branch instruction leave a symbol. */
	bool runs_off_the_end = branch->kind == BRANCH_FALL_THROUGH && branch->from_part != branch->to_part;
	if (!is_named(fdata, branch->from_part) || runs_off_the_end)
		return;
	put_edge(fdata, branch);
	fdata->ran[branch->from_part] = true;
	if (branch->to_part != NO_ID && (branch->kind == BRANCH_CALL || branch->kind == BRANCH_TAIL_CALL))
		fdata->explained[branch->to_part] = add_saturating(fdata->explained[branch->to_part], branch->count);
}

/* Those from other binaries, and from callers that are not known. A function that ran was entered at least once. */
static void put_other_entries(struct fdata *fdata, uint32_t index)
{
	const struct executed_part *part = &fdata->execution->parts.items[index];
	bool was_entered = part->function == index && (part->samples || fdata->ran[index]);
	uint64_t entries = MAX(part->entries, (uint64_t)was_entered);
	if (is_named(fdata, index) && entries > fdata->explained[index])
		put_edge(fdata, &(struct executed_branch){.from_part = NO_ID,
							  .to_part = index,
							  .to = part->entry,
							  .count = entries - fdata->explained[index]});
}

static bool bolt_write(const struct profile *profile, const struct write_request *request, struct output *output,
		       struct error *err)
{
	const struct execution *execution = request->execution;
	const struct module *module = linked_binary_find(profile, execution, "bolt", can_hold, err);
	if (!module)
		return false;
	if (module->kind == MODULE_PE)
		return error_set(
			err, ERR_UNSUPPORTED,
			"%s is a Windows image, and BOLT takes only ELF files; --format order serves its linker",
			profile_text(profile, module->path));
	size_t count = execution->parts.count;
	AUTO_FREE char **names = xcalloc(count, sizeof *names);
	AUTO_FREE uint64_t *explained = xcalloc(count, sizeof *explained);
	AUTO_FREE bool *ran = xcalloc(count, sizeof *ran);
	struct fdata fdata = {profile, execution, names, explained, ran, {0}};
	for (size_t i = 0; i < count; i++)
		names[i] = name_of(profile, &execution->parts.items[i]);
	vec_each (branch, &execution->branches)
		put_branch(&fdata, branch);
	for (uint32_t i = 0; i < count; i++)
		put_other_entries(&fdata, i);
	bool ok = output_write(output, fdata.text.items, fdata.text.count, err);
	for (size_t i = 0; i < count; i++)
		free(names[i]);
	vec_free(&fdata.text);
	return ok;
}

static void bolt_judge_leaves(const struct profile *profile, const struct write_request *request,
			      enum sample_fate *fates)
{
	linked_binary_judge_leaves(profile, request, can_hold, fates);
}

const struct writer bolt_writer = {
	.name = "bolt",
	.extension = ".fdata",
	.describes_one_program = true,
	.counts = COUNTS_BY_SYMBOL,
	.only_column = sample_tree_column,
	.judge_leaves = bolt_judge_leaves,
	.write = bolt_write,
};
