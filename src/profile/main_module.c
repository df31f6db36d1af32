#include "profile/main_module.h"

#include "base/os/file.h"
#include "profile/samples.h"

enum claim { NO_CLAIM, CLAIM_OF_FILE, CLAIM_OF_PROGRAM };

static bool ranks_higher(const struct profile *profile, const uint64_t *weights, const struct module *a,
			 const struct module *b)
{
	if (a->is_program != b->is_program)
		return a->is_program;
	uint64_t left = weights[a - profile->modules.items], right = weights[b - profile->modules.items];
	return left != right ? left > right
			     : strcmp(profile_text(profile, a->path), profile_text(profile, b->path)) < 0;
}

/* A sample counts for the innermost executable on its stack, or else the innermost file. `eligible` may be NULL. */
static uint32_t busiest_module(const struct profile *profile, const bool *eligible)
{
	AUTO_FREE uint64_t *weights = xcalloc(profile->modules.count, sizeof *weights);
	AUTO_FREE uint8_t *claims = xcalloc(profile->locations.count, sizeof *claims);
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct module *module = profile_module_of(profile, i);
		if (module && (!eligible || eligible[module - profile->modules.items]))
			claims[i] = module->is_program       ? CLAIM_OF_PROGRAM
				    : module_is_file(module) ? CLAIM_OF_FILE
							     : NO_CLAIM;
	}
	AUTO_FREE uint64_t *charges = xcalloc(profile->locations.count, sizeof *charges);
	vec_each (sample, &profile->samples) {
		profile_prefetch_frames(profile, sample);
		uint32_t charged = NO_ID;
		enum claim best = NO_CLAIM;
		for (uint32_t i = 0; i < sample->depth && best != CLAIM_OF_PROGRAM; i++) {
			if (claims[sample->frames[i]] > best) {
				charged = sample->frames[i];
				best = claims[charged];
			}
		}
		if (charged != NO_ID)
			charges[charged] += MAX(sample->count, 1);
	}
	for (size_t i = 0; i < profile->locations.count; i++)
		if (charges[i])
			weights[profile->locations.items[i].module] += charges[i];
	const struct module *best = NULL;
	vec_each (module, &profile->modules) {
		/* Another tool's first mapping stays first. */
		bool is_candidate = weights[module - profile->modules.items] ||
				    (!eligible && module->is_program && !module->from_recording);
		if (is_candidate && (!best || ranks_higher(profile, weights, module, best)))
			best = module;
	}
	return best ? (uint32_t)(best - profile->modules.items) : NO_ID;
}

uint32_t profile_main_module(const struct profile *profile)
{
	return busiest_module(profile, NULL);
}

static bool has_build_id(const struct profile *profile, const struct module *module, const char *build_id)
{
	const char *own = profile_text(profile, module->build_id);
	return *own && *build_id && (text_starts_with(own, build_id) || text_starts_with(build_id, own));
}

uint32_t profile_choose_program(const struct profile *profile, const struct program_identity *wanted, bool *is_chosen)
{
	bool by_build_id = false;
	vec_each (module, &profile->modules)
		by_build_id |= wanted && has_build_id(profile, module, wanted->build_id);
	uint32_t busiest = wanted ? NO_ID : busiest_module(profile, is_chosen);
	const char *name = wanted ? wanted->path : "";
	vec_each (module, &profile->modules)
		if ((size_t)(module - profile->modules.items) == busiest)
			name = profile_text(profile, module->path);
	vec_each (module, &profile->modules)
		is_chosen[module - profile->modules.items] &=
			by_build_id ? has_build_id(profile, module, wanted->build_id)
				    : strcasecmp(path_base_name(profile_text(profile, module->path)),
						 path_base_name(name)) == 0;
	return busiest_module(profile, is_chosen);
}
