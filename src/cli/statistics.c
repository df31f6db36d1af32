#include "cli/statistics.h"

#include "base/text.h"

static void count_symbols(struct statistics *statistics, const struct profile *profile, const struct sample *sample)
{
	size_t count;
	const struct line *leaf = profile_lines(profile, &profile->locations.items[sample->frames[0]], &count);
	if (!count)
		return;
	const struct function *function = &profile->functions.items[leaf->function];
	statistics->with_function += function->name ? sample->count : 0;
	statistics->with_line += function->name && leaf->line ? sample->count : 0;
	statistics->with_start_line += function->name && function->start_line ? sample->count : 0;
}

static int compare_rows(const void *a, const void *b)
{
	const struct module_row *left = a, *right = b;
	int order = COMPARE(right->leaf_samples, left->leaf_samples);
	if (!order)
		order = strcmp(left->path, right->path);
	return order ? order : COMPARE((uintptr_t)left->module, (uintptr_t)right->module);
}

void statistics_compute(struct statistics *statistics, const struct profile *profile)
{
	AUTO_FREE uint64_t *leaf_samples = xcalloc(profile->locations.count, sizeof *leaf_samples);
	AUTO_FREE bool *in_use = xcalloc(profile->locations.count, sizeof *in_use);
	struct module_row unknown = {.path = UNKNOWN_MODULE_NAME};
	vec_each (sample, &profile->samples) {
		statistics->samples += sample->count;
		if (!sample->depth) {
			unknown.leaf_samples += sample->count;
			continue;
		}
		count_symbols(statistics, profile, sample);
		leaf_samples[sample->frames[0]] += sample->count;
		for (uint32_t i = 0; i < sample->depth; i++)
			in_use[sample->frames[i]] = true;
	}
	AUTO_FREE struct module_row *rows = xcalloc(profile->modules.count, sizeof *rows);
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct module *module = profile_module_of(profile, i);
		const char *path = module ? profile_text(profile, module->path) : UNKNOWN_MODULE_NAME;
		if (text_equal(path, UNKNOWN_MODULE_NAME)) {
			unknown.leaf_samples += leaf_samples[i];
		} else if (in_use[i]) {
			struct module_row *row = &rows[module - profile->modules.items];
			*row = (struct module_row){module, path, row->leaf_samples + leaf_samples[i]};
		}
	}
	for (size_t i = 0; i < profile->modules.count; i++)
		if (rows[i].module)
			vec_push(&statistics->modules, rows[i]);
	if (unknown.leaf_samples)
		vec_push(&statistics->modules, unknown);
	vec_sort(&statistics->modules, compare_rows);
}

void statistics_deinit(struct statistics *statistics)
{
	vec_free(&statistics->modules);
}
