#include "writers/linked_binary.h"

#include "base/text.h"

enum sample_fate linked_binary_judge_part(const struct profile *profile, const struct executed_part *part,
					  symbol_test *can_hold)
{
	if (!part->symbol)
		return FATE_NO_SYMBOL;
	return can_hold(profile_text(profile, part->symbol)) ? FATE_WRITTEN : FATE_UNSAFE_NAME;
}

const struct executed_part *linked_binary_named_part(const struct execution *execution,
						     const struct executed_part *part)
{
	return part->symbol ? part : &execution->parts.items[part->function];
}

/* A counted part, by its offsets in the module. */
struct extent {
	uint64_t offset, size;
	enum sample_fate fate;
};

typedef VEC(struct extent) extent_vec;

static enum sample_fate fate_at(const extent_vec *extents, uint64_t offset)
{
	size_t before = vec_count_up_to(extents, offset);
	const struct extent *extent = before ? &extents->items[before - 1] : NULL;
	return extent && offset - extent->offset < extent->size ? extent->fate : FATE_NO_SYMBOL;
}

void linked_binary_judge_leaves(const struct profile *profile, const struct write_request *request,
				symbol_test *can_hold, enum sample_fate *fates)
{
	AUTO_FREE extent_vec *by_module = xcalloc(profile->modules.count, sizeof *by_module);
	vec_each (part, &request->execution->parts)
		if (part->is_counted)
			vec_push(&by_module[part->module],
				 (struct extent){profile->locations.items[part->entry].offset, part->size,
						 linked_binary_judge_part(
							 profile, linked_binary_named_part(request->execution, part),
							 can_hold)});
	for (size_t i = 0; i < profile->modules.count; i++)
		if (by_module[i].count)
			vec_sort_by_key(&by_module[i]);
	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct location *leaf = &profile->locations.items[i];
		bool is_inside = leaf->module != NO_ID && request->is_program[leaf->module];
		fates[i] = is_inside ? fate_at(&by_module[leaf->module], leaf->offset) : FATE_OUTSIDE_PROGRAM;
	}
	for (size_t i = 0; i < profile->modules.count; i++)
		vec_free(&by_module[i]);
}

/* Two builds may share a path. */
static char *describe(const struct profile *profile, const struct module *module)
{
	const char *path = profile_text(profile, module->path);
	if (!module->build_id)
		return xstrdup(path);
	return text_format("%s (build id %.8s)", path, profile_text(profile, module->build_id));
}

static void refuse_mixture(const struct profile *profile, const struct module *one, const struct module *other,
			   const char *format, struct error *err)
{
	AUTO_FREE char *first = describe(profile, one);
	AUTO_FREE char *second = describe(profile, other);
	error_set(err, ERR_UNSUPPORTED,
		  "--format %s describes one binary, but both %s and %s have samples; convert once for each, and name "
		  "only that one with --binary",
		  format, first, second);
}

const struct module *linked_binary_find(const struct profile *profile, const struct execution *execution,
					const char *format, symbol_test *can_hold, struct error *err)
{
	const struct module *found = NULL;
	bool has_name = false, has_samples = execution->is_recorded;
	vec_each (part, &execution->parts) {
		const struct module *module = &profile->modules.items[part->module];
		if (!part->is_counted)
			continue;
		if (found && found != module) {
			refuse_mixture(profile, found, module, format, err);
			return NULL;
		}
		found = module;
		has_name |= linked_binary_judge_part(profile, part, can_hold) == FATE_WRITTEN;
		has_samples |= part->samples > 0;
	}
	if (has_name && has_samples)
		return found;
	const char *path = found ? profile_text(profile, found->path) : "the program";
	if (has_name)
		error_set(err, ERR_NOT_FOUND,
			  "nothing to write: %s only calls the code that has samples; name that library with --binary",
			  path);
	else
		error_set(err, ERR_NOT_FOUND,
			  "nothing to write: no sampled function of %s has a symbol that --format %s can hold; name an "
			  "unstripped copy, its debug file or its PDB with --binary",
			  path, format);
	return NULL;
}
