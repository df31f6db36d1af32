#include "symbolize/symbolize.h"

#include "base/build_id.h"
#include "base/os/parallel.h"
#include "binaries/open_symbols.h"
#include "symbolize/lookup.h"

/* How many modules are opened ahead of their turn. Beyond these, about one a thread is open. */
enum { MAX_OPENED_AHEAD = 8 };

struct symbolizer {
	const struct profile *profile;
	struct binaries *binaries;
	const struct symbolize_options *options;
	unsigned jobs;
	uint32_t first_location;
	VEC(struct lookup) lookups;
	VEC(struct lookup *) opened_ahead;
	VEC(struct lookup_part *) parts;
	struct name_pool *pools; /* one for each worker */
};

/* Copies of one build under several names share a lookup. */
static uint32_t join_lookup(struct symbolizer *s, struct pair_map *by_build_id, uint32_t module_index)
{
	const struct profile *profile = s->profile;
	const struct module *module = &profile->modules.items[module_index];
	bool can_share = module_is_file(module) && module->build_id;
	uint32_t index = can_share ? pair_map_get(by_build_id, 0, module->build_id) : NO_ID;
	if (index == NO_ID) {
		index = (uint32_t)s->lookups.count;
		struct symbols_request request = {.binaries = s->binaries,
						  .profile = profile,
						  .module = module,
						  .has_all_names = true,
						  .host_names_only = s->options->host_names_only};
		vec_push(&s->lookups, (struct lookup){.request = request,
						      .keeps_mangled_names = s->options->no_demangle,
						      .needs_discriminators = s->options->needs_discriminators});
		if (can_share)
			pair_map_put(by_build_id, 0, module->build_id, index);
	}
	struct lookup *lookup = &s->lookups.items[index];
	vec_push(&lookup->modules, module_index);
	if (module->code.segment_count > lookup->request.module->code.segment_count)
		lookup->request.module = module;
	if (module->path)
		vec_push(&lookup->request.paths, profile_text(profile, module->path));
	if (module->host.other_path)
		vec_push(&lookup->request.paths, profile_text(profile, module->host.other_path));
	return index;
}

static void gather_queries(struct symbolizer *s)
{
	const struct profile *profile = s->profile;
	struct pair_map by_build_id = {0};
	struct pair_map by_module = {0};
	for (uint32_t i = s->first_location; i < profile->locations.count; i++) {
		const struct location *location = &profile->locations.items[i];
		const struct module *module = profile_module_of(profile, i);
		enum location_need need = location_need_of(profile, location);
		if (s->options->needs_discriminators && module && module_is_file(module))
			need = MAX(need, NEEDS_LINES);
		if (!module || !module_may_have_symbols(module) || need == NEEDS_NOTHING ||
		    location->offset == NO_OFFSET || (s->options->skips_kernel && module->in_kernel))
			continue;
		uint32_t index = pair_map_get(&by_module, 0, location->module);
		if (index == NO_ID) {
			index = join_lookup(s, &by_build_id, location->module);
			pair_map_put(&by_module, 0, location->module, index);
		}
		struct lookup *lookup = &s->lookups.items[index];
		vec_push(&lookup->queries, (struct query){.offset = location->offset, .location = i});
		lookup->request.has_all_names &= need != NEEDS_NAMES;
	}
	pair_map_deinit(&by_build_id);
	pair_map_deinit(&by_module);
}

/* Largest first, but the kernel last: its list of symbols is slow to read and quick to search. */
static int compare_lookups(const void *left, const void *right)
{
	const struct lookup *a = left;
	const struct lookup *b = right;
	if (a->request.module->in_kernel != b->request.module->in_kernel)
		return COMPARE(a->request.module->in_kernel, b->request.module->in_kernel);
	if (a->queries.count != b->queries.count)
		return COMPARE(b->queries.count, a->queries.count);
	return COMPARE(a->modules.items[0], b->modules.items[0]);
}

static void plan_tasks(struct symbolizer *s)
{
	vec_sort(&s->lookups, compare_lookups);
	vec_each (lookup, &s->lookups) {
		lookup_prepare(lookup, s->jobs);
		vec_each (part, &lookup->parts)
			vec_push(&s->parts, part);
		if (lookup->request.module->kind == MODULE_KERNEL)
			vec_push(&s->opened_ahead, lookup);
	}
	/* Otherwise every thread would wait for the one that opens the first part's module. */
	vec_each (lookup, &s->lookups)
		if (!lookup->request.module->in_kernel && s->opened_ahead.count < MAX_OPENED_AHEAD)
			vec_push(&s->opened_ahead, lookup);
}

static void find_files(void *context, size_t index, unsigned worker)
{
	struct symbolizer *s = context;
	(void)worker;
	lookup_find_files(&s->lookups.items[index]);
}

static void run_task(void *context, size_t index, unsigned worker)
{
	struct symbolizer *s = context;
	if (index < s->opened_ahead.count)
		lookup_open(s->opened_ahead.items[index]);
	else
		lookup_run_part(s->parts.items[index - s->opened_ahead.count], &s->pools[worker]);
}

/* A module that had all its names was not searched for, so its file counts as used if it would have matched. */
static bool belongs_to_profile(const struct profile *profile, const struct named_file *file)
{
	enum build_id_kind kind = file->kind == NAMED_ELF ? BUILD_ID_ELF : BUILD_ID_PDB;
	vec_each (module, &profile->modules) {
		const char *name = path_base_name(profile_text(profile, module->path));
		if (module->build_id ? build_id_matches(kind, profile_text(profile, module->build_id), file->build_id)
				     : text_equal(name, path_base_name(file->path)))
			return true;
	}
	return false;
}

void symbolize_warn_of_unused_files(const struct profile *profile, const struct binaries *binaries,
				    struct warnings *warnings)
{
	vec_each (file, binaries_named(binaries)) {
		if (file->was_used || (!file->was_refused && belongs_to_profile(profile, file)))
			continue;
		const char *hint = file->was_refused
					   ? "it has a recorded name, but is not the file that ran"
					   : "where no build id was recorded, it needs the recorded file name";
		warning_add(warnings, "--binary %s (%s%s) matches no sampled module and was not used; %s", file->path,
			    *file->build_id ? "build id " : "no build id", file->build_id, hint);
	}
}

static void look_up_all(struct symbolizer *s, struct profile *profile, struct warnings *warnings)
{
	s->pools = xcalloc(s->jobs, sizeof *s->pools);
	gather_queries(s);
	plan_tasks(s);
	unsigned searches = binaries_searches_at_once(s->binaries);
	if (searches && !s->options->host_names_only)
		parallel_for(searches, s->lookups.count, find_files, s);
	parallel_for(s->jobs, s->opened_ahead.count + s->parts.count, run_task, s);
	vec_each (lookup, &s->lookups) {
		lookup_apply(lookup, profile);
		if (lookup->symbols.warning)
			warning_add(warnings, "%s", lookup->symbols.warning);
		lookup_deinit(lookup);
	}
	for (unsigned i = 0; i < s->jobs; i++)
		name_pool_deinit(&s->pools[i]);
	free(s->pools);
	vec_free(&s->lookups);
	vec_free(&s->opened_ahead);
	vec_free(&s->parts);
}

void symbolize_profile(struct profile *profile, struct binaries *binaries, const struct symbolize_options *options,
		       struct warnings *warnings)
{
	struct symbolizer s = {
		.profile = profile, .binaries = binaries, .options = options, .jobs = MAX(options->jobs, 1U)};
	look_up_all(&s, profile, warnings);
}

void symbolize_added_locations(struct profile *profile, struct binaries *binaries,
			       const struct symbolize_options *options, uint32_t first)
{
	size_t size = profile->modules.count * sizeof *profile->modules.items;
	AUTO_FREE struct module *modules = memcpy(xmalloc(size), profile->modules.items, size);
	struct symbolizer s = {.profile = profile,
			       .binaries = binaries,
			       .options = options,
			       .jobs = MAX(options->jobs, 1U),
			       .first_location = first};
	struct warnings repeated = {0};
	look_up_all(&s, profile, &repeated);
	warnings_deinit(&repeated);
	memcpy(profile->modules.items, modules, size);
}
