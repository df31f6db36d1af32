#include "transform/go_wrappers.h"

#include "base/text.h"
#include "profile/labels.h"
#include "profile/samples.h"

/* What becomes of a location, [0] normally and [1] when it calls into a panic. NO_ID where nothing is left. */
struct replacement {
	uint32_t location[2];
	bool starts_panic, in_kernel;
};

struct elision {
	const struct profile *profile;
	struct replacement *replacements;
};

/* The runtime keeps a wrapper that calls one of these, as it is then to blame. */
static bool starts_panic(const struct profile *profile, const struct function *function)
{
	const char *name = profile_text(profile, function->name);
	return text_equal(name, "runtime.gopanic") || text_equal(name, "runtime.sigpanic") ||
	       text_equal(name, "runtime.panicwrap");
}

static uint32_t without_wrappers(struct profile *profile, uint32_t id, bool calls_panic)
{
	struct location location = profile->locations.items[id];
	size_t count, kept = 0;
	const struct line *lines = profile_lines(profile, &location, &count);
	AUTO_FREE struct line *remaining = xcalloc(count, sizeof *remaining);
	for (size_t i = 0; i < count; i++)
		if (!profile->functions.items[lines[i].function].is_go_wrapper || (i == 0 && calls_panic))
			remaining[kept++] = lines[i];
	location.lines = profile_add_lines(profile, remaining, kept);
	return kept ? profile_add_location(profile, location) : NO_ID;
}

static void plan_replacement(struct profile *profile, uint32_t id, const bool *function_starts_panic,
			     struct replacement *replacement)
{
	size_t count;
	const struct line *lines = profile_lines(profile, &profile->locations.items[id], &count);
	const struct module *module = profile_module_of(profile, id);
	*replacement = (struct replacement){
		{id, id}, count && function_starts_panic[lines[count - 1].function], module && module->in_kernel};
	bool has_wrapper = false;
	for (size_t i = 0; i < count; i++)
		has_wrapper |= profile->functions.items[lines[i].function].is_go_wrapper;
	for (int calls_panic = 0; has_wrapper && calls_panic < 2; calls_panic++)
		replacement->location[calls_panic] = without_wrappers(profile, id, calls_panic);
}

static bool elide(void *context, struct sample *sample, int64_t *values)
{
	const struct elision *elision = context;
	(void)values;
	uint32_t kept = 0;
	bool calls_panic = false, has_user_frame = false;
	for (uint32_t i = 0; i < sample->depth; i++) {
		const struct replacement *replacement = &elision->replacements[sample->frames[i]];
		uint32_t location = replacement->location[calls_panic];
		/* A leaf's time passes to its caller, so it stays if that is unknown. */
		if (location == NO_ID && !has_user_frame &&
		    (i + 1 == sample->depth || labels_say_caller_is_skipped(elision->profile, sample->labels)))
			location = sample->frames[i];
		if (location != NO_ID) {
			sample->frames[kept++] = location;
			has_user_frame |= !replacement->in_kernel;
		}
		calls_panic = replacement->starts_panic;
	}
	sample->depth = kept;
	return true;
}

void transform_elide_go_wrappers(struct profile *profile)
{
	bool has_wrappers = false;
	vec_each (function, &profile->functions)
		has_wrappers |= function->is_go_wrapper;
	if (!has_wrappers)
		return;
	AUTO_FREE bool *function_starts_panic = xcalloc(profile->functions.count, sizeof(bool));
	for (uint32_t i = 0; i < profile->functions.count; i++)
		function_starts_panic[i] = starts_panic(profile, &profile->functions.items[i]);
	size_t count = profile->locations.count;
	AUTO_FREE struct replacement *replacements = xcalloc(count, sizeof *replacements);
	for (uint32_t i = 0; i < count; i++)
		plan_replacement(profile, i, function_starts_panic, &replacements[i]);
	profile_edit_samples(profile, elide, &(struct elision){profile, replacements});
}
