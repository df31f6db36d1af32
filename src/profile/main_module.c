#include "profile/main_module.h"

#include "base/os/parallel.h"
#include "profile/samples.h"

enum claim { NO_CLAIM, CLAIM_OF_FILE, CLAIM_OF_PROGRAM };

static enum claim claim_of(const struct module *module)
{
	if (module->is_program)
		return CLAIM_OF_PROGRAM;
	return module_is_file(module) ? CLAIM_OF_FILE : NO_CLAIM;
}

static bool ranks_higher(const struct profile *profile, const uint64_t *weights, const struct module *a,
			 const struct module *b)
{
	if (a->is_program != b->is_program)
		return a->is_program;
	uint64_t left = weights[a - profile->modules.items], right = weights[b - profile->modules.items];
	return left != right ? left > right
			     : strcmp(profile_text(profile, a->path), profile_text(profile, b->path)) < 0;
}

struct charging {
	const struct profile *profile;
	const uint8_t *claims; /* for each location */
};

static void charge_modules(const void *context, size_t first, size_t end, uint64_t *weights)
{
	const struct charging *c = context;
	for (const struct sample *sample = c->profile->samples.items + first; first < end; first++, sample++) {
		profile_prefetch_frames(c->profile, sample);
		uint32_t charged = NO_ID;
		enum claim best = NO_CLAIM;
		for (uint32_t i = 0; i < sample->depth && best != CLAIM_OF_PROGRAM; i++) {
			if (c->claims[sample->frames[i]] > best) {
				charged = sample->frames[i];
				best = c->claims[charged];
			}
		}
		if (charged == NO_ID)
			continue;
		uint64_t *weight = &weights[c->profile->locations.items[charged].module];
		*weight = add_saturating(*weight, MAX(sample->count, 1));
	}
}

uint32_t profile_busiest_module(const struct profile *profile, const bool *eligible)
{
	AUTO_FREE uint8_t *claims = xcalloc(profile->locations.count, sizeof *claims);
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct module *module = profile_module_of(profile, i);
		if (module && (!eligible || eligible[module - profile->modules.items]))
			claims[i] = (uint8_t)claim_of(module);
	}
	AUTO_FREE uint64_t *weights = parallel_count(profile->jobs, profile->samples.count, profile->modules.count,
						     charge_modules, &(struct charging){profile, claims});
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
	return profile_busiest_module(profile, NULL);
}
