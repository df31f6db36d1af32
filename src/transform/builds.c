#include "transform/builds.h"

#include "profile/samples.h"

static bool has_known_build(const struct module *module)
{
	return module->build_id && module_is_file(module);
}

/* For each module, the one of its build whose path sorts first, for the caller to free. NULL if each is alone. */
static uint32_t *find_representatives(struct profile *profile)
{
	struct module *modules = profile->modules.items;
	AUTO_FREE struct module **first = xcalloc(profile->strings.entries.count, sizeof(struct module *));
	bool has_copies = false;
	vec_each (module, &profile->modules) {
		if (!has_known_build(module))
			continue;
		const struct module *known = first[module->build_id];
		has_copies |= known != NULL;
		if (!known || strcmp(profile_text(profile, module->path), profile_text(profile, known->path)) < 0)
			first[module->build_id] = module;
	}
	if (!has_copies)
		return NULL;
	uint32_t *representatives = xcalloc(profile->modules.count, sizeof *representatives);
	for (size_t i = 0; i < profile->modules.count; i++) {
		struct module *kept = has_known_build(&modules[i]) ? first[modules[i].build_id] : &modules[i];
		kept->is_program |= modules[i].is_program;
		kept->has_pseudo_probes |= modules[i].has_pseudo_probes;
		representatives[i] = (uint32_t)(kept - modules);
	}
	return representatives;
}

static bool move_frames(void *context, struct sample *sample, int64_t *values)
{
	const uint32_t *moved = context;
	(void)values;
	for (uint32_t i = 0; i < sample->depth; i++)
		sample->frames[i] = moved[sample->frames[i]];
	return true;
}

static void move_branch_counts(struct profile *profile, const uint32_t *moved)
{
	struct branch_counts counts = {0};
	vec_each (counted, &profile->branch_counts.list)
		branch_counts_add(&counts, (struct branch_count){moved[counted->from],
								 counted->to == NO_ID ? NO_ID : moved[counted->to],
								 counted->count, counted->is_call});
	branch_counts_deinit(&profile->branch_counts);
	profile->branch_counts = counts;
}

void transform_join_builds(struct profile *profile)
{
	AUTO_FREE uint32_t *representatives = find_representatives(profile);
	if (!representatives)
		return;
	size_t count = profile->locations.count;
	AUTO_FREE uint32_t *moved = xcalloc(count, sizeof *moved);
	profile_drop_location_index(profile); /* symbolizing gave the locations their lines in place */
	for (uint32_t i = 0; i < count; i++) {
		struct location location = profile->locations.items[i];
		moved[i] = i;
		if (location.module == NO_ID || representatives[location.module] == location.module)
			continue;
		location.module = representatives[location.module];
		moved[i] = profile_add_location(profile, location);
	}
	profile_edit_samples(profile, move_frames, moved);
	move_branch_counts(profile, moved);
}
