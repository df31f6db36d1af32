/*
 * Go's compiler generates wrappers, for example to call a value's method through a pointer, and the runtime hides them
 * from its own profiles. A wrapper may be a whole frame or one inlined line of it. So each location's replacement is
 * worked out once, and the stacks are then rewritten in parallel by looking their frames up.
 */
#include "transform/go_wrappers.h"

#include "base/os/parallel.h"
#include "base/text.h"
#include "profile/labels.h"
#include "profile/samples.h"

/* What becomes of a location, [0] normally and [1] when it calls into a panic. NO_ID where nothing is left. */
struct elided_location {
	uint32_t location[2];
	bool starts_panic, in_kernel;
};

struct elision {
	const struct profile *profile;
	struct elided_location *replacements;
	bool *is_plain; /* it stays as it is and affects no other, which is all that most frames need to look up */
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

struct wrapper_traits {
	bool has_wrapper, starts_panic;
};

static struct wrapper_traits *traits_of_line_runs(const struct profile *profile)
{
	AUTO_FREE struct wrapper_traits *functions = xcalloc(profile->functions.count, sizeof *functions);
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		functions[i] = (struct wrapper_traits){function->is_go_wrapper, starts_panic(profile, function)};
	}
	struct wrapper_traits *runs = xcalloc(profile->line_runs.entries.count, sizeof *runs);
	for (uint32_t run = 0; run < profile->line_runs.entries.count; run++) {
		size_t count;
		const struct line *lines = profile_lines(profile, &(struct location){.lines = run}, &count);
		for (size_t i = 0; i < count; i++) {
			runs[run].has_wrapper |= functions[lines[i].function].has_wrapper;
			runs[run].starts_panic = functions[lines[i].function].starts_panic;
		}
	}
	return runs;
}

static void plan_replacement(struct profile *profile, uint32_t id, struct wrapper_traits traits,
			     struct elided_location *replacement)
{
	const struct module *module = profile_module_of(profile, id);
	*replacement = (struct elided_location){{id, id}, traits.starts_panic, module && module->in_kernel};
	for (int calls_panic = 0; traits.has_wrapper && calls_panic < 2; calls_panic++)
		replacement->location[calls_panic] = without_wrappers(profile, id, calls_panic);
}

static void elide(const struct elision *elision, struct sample *sample)
{
	/* Up to the first frame that is not plain, nothing needs writing. */
	uint32_t kept = 0;
	const bool *is_plain = elision->is_plain;
	for (const uint32_t *frames = sample->frames, depth = sample->depth; kept < depth && is_plain[frames[kept]];)
		kept++;
	bool calls_panic = false, has_user_frame = kept;
	for (uint32_t i = kept; i < sample->depth; i++) {
		if (is_plain[sample->frames[i]]) {
			sample->frames[kept++] = sample->frames[i];
			has_user_frame = true;
			calls_panic = false;
			continue;
		}
		const struct elided_location *replacement = &elision->replacements[sample->frames[i]];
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
}

static void elide_range(void *context, size_t first, size_t end, unsigned worker)
{
	const struct elision *elision = context;
	(void)worker;
	for (size_t i = first; i < end; i++) {
		profile_prefetch_frames(elision->profile, &elision->profile->samples.items[i]);
		elide(elision, &elision->profile->samples.items[i]);
	}
}

void transform_elide_go_wrappers(struct profile *profile)
{
	bool has_wrappers = false;
	vec_each (function, &profile->functions)
		has_wrappers |= function->is_go_wrapper;
	if (!has_wrappers)
		return;
	AUTO_FREE struct wrapper_traits *run_traits = traits_of_line_runs(profile);
	size_t count = profile->locations.count;
	AUTO_FREE struct elided_location *replacements = xcalloc(count, sizeof *replacements);
	AUTO_FREE bool *is_plain = xcalloc(count, sizeof *is_plain);
	for (uint32_t i = 0; i < count; i++) {
		struct elided_location *r = &replacements[i];
		plan_replacement(profile, i, run_traits[profile->locations.items[i].lines], r);
		is_plain[i] = r->location[0] == i && r->location[1] == i && !r->starts_panic && !r->in_kernel;
	}
	parallel_for_ranges(profile->jobs, profile->samples.count, elide_range,
			    &(struct elision){profile, replacements, is_plain});
	profile_note_changed_samples(profile);
}
