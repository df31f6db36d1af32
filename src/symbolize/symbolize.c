/* Plans one lookup for each binary, runs them on all cores, and stores their answers in a fixed order. */
#include "symbolize/symbolize.h"

#include "base/build_id.h"
#include "base/os/parallel.h"
#include "objects/kallsyms.h"
#include "symbolize/lookup.h"

/* How many images are opened ahead of their turn. Beyond these, about one a thread is open. */
enum { MAX_OPENED_AHEAD = 8 };

struct run {
	struct image_context context;
	unsigned jobs;
	VEC(struct lookup) lookups;
	VEC(struct lookup *) opened_ahead;
	VEC(struct lookup_part *) parts;
	struct name_pool *pools; /* one for each worker */
};

/* NULL for a kind that has no symbols. */
static image_opener *opener_of(const struct module *module)
{
	static image_opener *const openers[] = {
		[MODULE_FILE] = image_open_file,     [MODULE_VDSO] = image_open_vdso,
		[MODULE_KERNEL] = image_open_kernel, [MODULE_KERNEL_MODULE] = image_open_kernel_module,
		[MODULE_PE] = image_open_pe,
	};
	return module->kind < ARRAY_SIZE(openers) ? openers[module->kind] : NULL;
}

/* Copies of one build under several names share a lookup. */
static uint32_t join_lookup(struct run *run, struct pair_map *by_build_id, uint32_t module_index)
{
	const struct profile *profile = run->context.profile;
	const struct module *module = &profile->modules.items[module_index];
	bool can_share = module_is_file(module) && module->build_id;
	uint32_t index = can_share ? pair_map_get(by_build_id, 0, module->build_id) : NO_ID;
	if (index == NO_ID) {
		index = (uint32_t)run->lookups.count;
		struct image image = {.context = &run->context, .module = module, .has_all_names = true};
		vec_push(&run->lookups, (struct lookup){.open = opener_of(module), .image = image});
		if (can_share)
			pair_map_put(by_build_id, 0, module->build_id, index);
	}
	struct lookup *lookup = &run->lookups.items[index];
	vec_push(&lookup->modules, module_index);
	if (module->code.segment_count > lookup->image.module->code.segment_count)
		lookup->image.module = module;
	if (module->path)
		vec_push(&lookup->image.paths, profile_text(profile, module->path));
	if (module->host.other_path)
		vec_push(&lookup->image.paths, profile_text(profile, module->host.other_path));
	return index;
}

static void gather_queries(struct run *run)
{
	const struct profile *profile = run->context.profile;
	struct pair_map by_build_id = {0};
	struct pair_map by_module = {0};
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct location *location = &profile->locations.items[i];
		const struct module *module = profile_module_of(profile, i);
		enum location_need need = location_need_of(profile, location);
		if (run->context.options->needs_discriminators && module && module_is_file(module))
			need = MAX(need, NEEDS_LINES);
		if (!module || !opener_of(module) || need == NEEDS_NOTHING || location->offset == NO_OFFSET)
			continue;
		uint32_t index = pair_map_get(&by_module, 0, location->module);
		if (index == NO_ID) {
			index = join_lookup(run, &by_build_id, location->module);
			pair_map_put(&by_module, 0, location->module, index);
		}
		struct lookup *lookup = &run->lookups.items[index];
		vec_push(&lookup->queries, (struct query){.offset = location->offset, .location = i});
		lookup->image.has_all_names &= need != NEEDS_NAMES;
	}
	pair_map_deinit(&by_build_id);
	pair_map_deinit(&by_module);
}

/* Largest first, but the kernel last: its list of symbols is slow to read and quick to search. */
static int compare_lookups(const void *left, const void *right)
{
	const struct lookup *a = left;
	const struct lookup *b = right;
	if (a->image.module->in_kernel != b->image.module->in_kernel)
		return COMPARE(a->image.module->in_kernel, b->image.module->in_kernel);
	if (a->queries.count != b->queries.count)
		return COMPARE(b->queries.count, a->queries.count);
	return COMPARE(a->modules.items[0], b->modules.items[0]);
}

static void plan_tasks(struct run *run)
{
	vec_sort(&run->lookups, compare_lookups);
	vec_each (lookup, &run->lookups) {
		lookup_divide(lookup, run->jobs);
		vec_each (part, &lookup->parts)
			vec_push(&run->parts, part);
		if (lookup->image.module->kind == MODULE_KERNEL)
			vec_push(&run->opened_ahead, lookup);
	}
	/* Otherwise every thread would wait for the one that opens the first part's image. */
	vec_each (lookup, &run->lookups)
		if (!lookup->image.module->in_kernel && run->opened_ahead.count < MAX_OPENED_AHEAD)
			vec_push(&run->opened_ahead, lookup);
}

static void run_task(void *context, size_t index, unsigned worker)
{
	struct run *run = context;
	if (index < run->opened_ahead.count)
		lookup_open(run->opened_ahead.items[index]);
	else
		lookup_run_part(run->parts.items[index - run->opened_ahead.count], &run->pools[worker]);
}

/* A module that needed nothing was not searched for, but its file is no stranger. */
static bool belongs_to_profile(const struct profile *profile, const struct named_file *file)
{
	vec_each (module, &profile->modules) {
		const char *name = path_base_name(profile_text(profile, module->path));
		if (module->build_id ? build_ids_match(profile_text(profile, module->build_id), file->build_id)
				     : text_equal(name, path_base_name(file->path)))
			return true;
	}
	return false;
}

static void warn_of_unused_files(const struct image_context *context, struct warnings *warnings)
{
	for (size_t i = 0; i < context->options->binaries.count; i++) {
		const struct named_file *file = &context->search.named[i];
		if (!file->was_used && !belongs_to_profile(context->profile, file))
			warning_add(warnings,
				    "--binary %s (%s%s) matches no sampled module and was not used; where no build id "
				    "was recorded, it needs the recorded file name",
				    file->path, *file->build_id ? "build id " : "no build id", file->build_id);
	}
}

static void look_up_all(struct run *run, struct profile *profile, struct warnings *warnings)
{
	run->pools = xcalloc(run->jobs, sizeof *run->pools);
	gather_queries(run);
	plan_tasks(run);
	parallel_for(run->jobs, run->opened_ahead.count + run->parts.count, run_task, run);
	vec_each (lookup, &run->lookups) {
		lookup_apply(lookup, profile);
		if (lookup->image.warning)
			warning_add(warnings, "%s", lookup->image.warning);
		lookup_deinit(lookup);
	}
	for (unsigned i = 0; i < run->jobs; i++)
		name_pool_deinit(&run->pools[i]);
	free(run->pools);
	vec_free(&run->lookups);
	vec_free(&run->opened_ahead);
	vec_free(&run->parts);
}

bool symbolize_profile(struct profile *profile, const struct symbolize_options *options, struct warnings *warnings,
		       struct error *err)
{
	struct run run = {.context = {.profile = profile, .options = options}, .jobs = MAX(options->jobs, 1U)};
	struct image_context *context = &run.context;
	context->kallsyms = kallsyms_files_create();
	bool ok = file_search_init(&context->search, options, err);
	if (ok && options->kallsyms && !kallsyms_files_get(context->kallsyms, options->kallsyms, err))
		ok = error_prefix(err, "--kallsyms");
	if (ok) {
		vec_each (folder, &context->search.folders)
			vec_push(&context->dwarf_folders, *folder);
		vec_each (folder, &options->input_folders)
			vec_push(&context->dwarf_folders, *folder);
		look_up_all(&run, profile, warnings);
		warn_of_unused_files(context, warnings);
	}
	vec_free(&context->dwarf_folders);
	file_search_deinit(&context->search);
	kallsyms_files_destroy(context->kallsyms);
	return ok;
}

char *symbolize_build_id_of(const char *path)
{
	struct error ignored;
	struct named_file named = {.path = path};
	return named_file_identify(&named, &ignored) ? named.build_id : xstrdup("");
}
