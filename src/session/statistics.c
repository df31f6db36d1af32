#include "session/statistics.h"

#include "base/text.h"
#include "profile/samples.h"

enum { HAS_FUNCTION = 1, HAS_LINE = 2, HAS_START_LINE = 4 };

static uint8_t symbols_of(const struct profile *profile, const struct location *location)
{
	size_t count;
	const struct line *line = profile_lines(profile, location, &count);
	const struct function *function = count ? &profile->functions.items[line->function] : NULL;
	if (!function || !function->name)
		return 0;
	return HAS_FUNCTION | (line->line ? HAS_LINE : 0) | (function->start_line ? HAS_START_LINE : 0);
}

static void count_symbols(struct statistics *statistics, unsigned symbols, uint64_t samples)
{
	statistics->with_function += symbols & HAS_FUNCTION ? samples : 0;
	statistics->with_line += symbols & HAS_LINE ? samples : 0;
	statistics->with_start_line += symbols & HAS_START_LINE ? samples : 0;
}

static int compare_rows(const void *a, const void *b)
{
	const struct module_row *left = a, *right = b;
	int order = COMPARE(right->leaf_samples, left->leaf_samples);
	if (!order)
		order = strcmp(left->path, right->path);
	return order ? order : COMPARE((uintptr_t)left->module, (uintptr_t)right->module);
}

static void compute(struct statistics *statistics, const struct profile *profile, const bool *is_listed)
{
	const uint64_t *counts = statistics->counts;
	AUTO_FREE uint64_t *leaf_samples = xcalloc(profile->locations.count, sizeof *leaf_samples);
	AUTO_FREE bool *is_used = xcalloc(profile->locations.count, sizeof *is_used);
	AUTO_FREE uint8_t *flags = xcalloc(profile->locations.count, sizeof *flags);
	for (size_t i = 0; i < profile->locations.count; i++)
		flags[i] = symbols_of(profile, &profile->locations.items[i]);
	struct module_row unknown = {.path = UNKNOWN_MODULE_NAME};
	vec_each (sample, &profile->samples) {
		profile_prefetch_frames(profile, sample);
		uint64_t count = counts ? counts[sample - profile->samples.items] : sample->count;
		if (counts && !count)
			continue;
		statistics->samples += count;
		if (!sample->depth) {
			unknown.leaf_samples += count;
			continue;
		}
		unsigned of_caller = sample->depth > 1 ? flags[sample->frames[1]] : 0;
		count_symbols(statistics, flags[sample->frames[0]] & (statistics->caller_too ? of_caller : ~0U), count);
		if (statistics->caller_too && flags[sample->frames[0]] & ~of_caller & HAS_LINE)
			statistics->without_caller += count;
		leaf_samples[sample->frames[0]] += count;
		for (const uint32_t *frame = sample->frames, *end = frame + sample->depth; frame < end; frame++)
			is_used[*frame] = true;
	}
	AUTO_FREE struct module_row *rows = xcalloc(profile->modules.count, sizeof *rows);
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct module *module = profile_module_of(profile, i);
		const char *path = module ? profile_text(profile, module->path) : UNKNOWN_MODULE_NAME;
		if (text_equal(path, UNKNOWN_MODULE_NAME)) {
			unknown.leaf_samples += leaf_samples[i];
		} else if (is_used[i]) {
			struct module_row *row = &rows[module - profile->modules.items];
			*row = (struct module_row){module, path, row->leaf_samples + leaf_samples[i]};
		}
	}
	for (size_t i = 0; i < profile->modules.count; i++)
		if (rows[i].module && (!is_listed || is_listed[i]))
			vec_push(&statistics->modules, rows[i]);
	if (unknown.leaf_samples)
		vec_push(&statistics->modules, unknown);
	vec_sort(&statistics->modules, compare_rows);
}

void statistics_compute(struct statistics *statistics, const struct profile *profile, bool caller_too)
{
	statistics->caller_too = caller_too;
	compute(statistics, profile, NULL);
}

void statistics_narrow(struct statistics *statistics, const struct profile *profile, uint64_t *counts,
		       const bool *is_listed)
{
	struct statistics narrowed = {.caller_too = statistics->caller_too};
	narrowed.counts = counts;
	compute(&narrowed, profile, is_listed);
	statistics_deinit(statistics);
	*statistics = narrowed;
}

void statistics_deinit(struct statistics *statistics)
{
	vec_free(&statistics->modules);
	free(statistics->counts);
}
