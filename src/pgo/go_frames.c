#include "pgo/go_frames.h"

#include "base/text.h"
#include "profile/samples.h"

/* Go's names have a package; those of its assembly may not. */
static bool is_go_code(const struct profile *profile, const struct function *function)
{
	const char *name = profile_text(profile, function->name), *file = profile_text(profile, function->filename);
	return text_ends_with(file, ".go") || text_ends_with(file, ".s") ||
	       (strchr(name, '.') && !strstr(name, "::") && !text_ends_with(file, ".c") &&
		!text_ends_with(file, ".h") && *file);
}

bool *pgo_find_go_functions(const struct profile *profile)
{
	bool *is_go = xcalloc(profile->functions.count, sizeof *is_go);
	for (size_t i = 0; i < profile->functions.count; i++)
		is_go[i] = profile->functions.items[i].name && is_go_code(profile, &profile->functions.items[i]);
	return is_go;
}

/* For each location. */
struct frame_facts {
	uint32_t module : 31, is_solid : 1; /* Go code of a program, with nothing of a wrapper */
};

static void find_solid_frames(const struct profile *profile, struct frame_facts *facts)
{
	AUTO_FREE bool *is_go = pgo_find_go_functions(profile);
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		size_t count;
		const struct line *lines = profile_lines(profile, &profile->locations.items[i], &count);
		const struct module *module = profile_module_of(profile, i);
		bool is_solid = module && module->is_program && count && is_go[lines->function];
		for (size_t j = 0; j < count; j++)
			is_solid &= !profile->functions.items[lines[j].function].is_go_wrapper;
		facts[i] = (struct frame_facts){profile->locations.items[i].module & INT32_MAX, is_solid};
	}
}

/*
 * Of each run of frames in one module, only those up to the first two solid ones can hold the call that is kept. The
 * last of a run stays too if others follow, as a wrapper is judged by its callee.
 */
static bool drop_outer_frames(void *context, struct sample *sample, int64_t *values)
{
	const struct frame_facts *facts = context;
	uint32_t *frames = sample->frames, kept = 0, depth = sample->depth;
	(void)values;
	for (uint32_t i = 0; i < depth;) {
		struct frame_facts own = facts[frames[i]];
		bool ends_pair = kept && own.is_solid && facts[frames[kept - 1]].is_solid &&
				 facts[frames[kept - 1]].module == own.module;
		frames[kept++] = frames[i++];
		uint32_t next = i;
		while (ends_pair && next < depth && facts[frames[next]].module == own.module)
			next++;
		i = next > i && next < depth ? next - 1 : next;
	}
	sample->depth = kept;
	return true;
}

void pgo_go_shorten_stacks(struct profile *profile)
{
	AUTO_FREE struct frame_facts *facts = xcalloc(profile->locations.count, sizeof *facts);
	find_solid_frames(profile, facts);
	profile_shorten_samples(profile, drop_outer_frames, facts);
}
