#include "profile/program.h"

static bool ranks_higher(const struct profile *profile, const uint64_t *weights, uint32_t a, uint32_t b)
{
	const struct module *left = &profile->modules.items[a], *right = &profile->modules.items[b];
	if (left->is_program != right->is_program)
		return left->is_program;
	if (weights[a] != weights[b])
		return weights[a] > weights[b];
	return strcmp(profile_text(profile, left->path), profile_text(profile, right->path)) < 0;
}

uint32_t profile_main_module(const struct profile *profile)
{
	if (!profile->modules.items)
		return NO_ID;
	AUTO_FREE uint64_t *weights = xcalloc(profile->modules.count, sizeof *weights);
	vec_each (sample, &profile->samples) {
		const struct module *charged = NULL;
		for (uint32_t i = 0; i < sample->depth && !(charged && charged->is_program); i++) {
			const struct module *module = profile_module_of(profile, sample->frames[i]);
			if (module && (module->is_program || (!charged && module->kind == MODULE_FILE)))
				charged = module;
		}
		if (charged)
			weights[charged - profile->modules.items] += sample->count;
	}
	uint32_t best = NO_ID;
	for (uint32_t i = 0; i < profile->modules.count; i++) {
		const struct module *module = &profile->modules.items[i];
		bool is_candidate = weights[i] || (module->is_program && !module->from_recording);
		if (is_candidate && (best == NO_ID || ranks_higher(profile, weights, i, best)))
			best = i;
	}
	return best;
}
