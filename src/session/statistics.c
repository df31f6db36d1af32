#include "session/statistics.h"

#include "base/os/parallel.h"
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

static int compare_rows(const void *a, const void *b)
{
	const struct module_row *left = a, *right = b;
	int order = COMPARE(right->leaf_samples, left->leaf_samples);
	if (!order)
		order = strcmp(left->path, right->path);
	return order ? order : COMPARE((uintptr_t)left->module, (uintptr_t)right->module);
}

/* After these come the samples whose leaf is in each module. */
enum counter { SAMPLES, WITH_FUNCTION, WITH_LINE, WITH_START_LINE, WITHOUT_CALLER, UNKNOWN_LEAVES, FIRST_MODULE };

struct census {
	const struct statistics *statistics;
	const struct profile *profile;
	uint8_t *symbols;        /* for each location */
	uint32_t *leaf_counters; /* likewise */
	atomic_bool *is_used;    /* for each counter of a module */
};

static void add_to(uint64_t *counter, uint64_t count)
{
	*counter = add_saturating(*counter, count);
}

static void count_leaf(const struct census *c, const struct sample *sample, uint64_t count, uint64_t *counters)
{
	unsigned of_leaf = c->symbols[sample->frames[0]], of_caller = ~0U;
	if (c->statistics->caller_too)
		of_caller = sample->depth > 1 ? c->symbols[sample->frames[1]] : 0;
	add_to(&counters[WITH_FUNCTION], of_leaf & of_caller & HAS_FUNCTION ? count : 0);
	add_to(&counters[WITH_LINE], of_leaf & of_caller & HAS_LINE ? count : 0);
	add_to(&counters[WITH_START_LINE], of_leaf & of_caller & HAS_START_LINE ? count : 0);
	add_to(&counters[WITHOUT_CALLER], of_leaf & ~of_caller & HAS_LINE ? count : 0);
	add_to(&counters[c->leaf_counters[sample->frames[0]]], count);
}

static void count_samples(const void *context, size_t first, size_t end, uint64_t *counters)
{
	const struct census *c = context;
	const uint64_t *counts = c->statistics->counts;
	for (size_t i = first; i < end; i++) {
		const struct sample *sample = &c->profile->samples.items[i];
		profile_prefetch_frames(c->profile, sample);
		uint64_t count = counts ? counts[i] : sample->count;
		if (counts && !count)
			continue;
		add_to(&counters[SAMPLES], count);
		if (sample->depth)
			count_leaf(c, sample, count, counters);
		else
			add_to(&counters[UNKNOWN_LEAVES], count);
	}
}

static void find_used_modules(void *context, size_t first, size_t end, unsigned worker)
{
	const struct census *c = context;
	const uint64_t *counts = c->statistics->counts;
	(void)worker;
	for (size_t i = first; i < end; i++) {
		const struct sample *sample = &c->profile->samples.items[i];
		for (uint32_t f = 0; f < sample->depth && (!counts || counts[i]); f++)
			flag_raise(&c->is_used[c->leaf_counters[sample->frames[f]]], true);
	}
}

static void describe_locations(void *context, size_t first, size_t end, unsigned worker)
{
	const struct census *c = context;
	(void)worker;
	for (size_t i = first; i < end; i++) {
		const struct location *location = &c->profile->locations.items[i];
		const struct module *module = profile_module_of(c->profile, (uint32_t)i);
		bool is_known = module && !text_equal(profile_text(c->profile, module->path), UNKNOWN_MODULE_NAME);
		c->symbols[i] = symbols_of(c->profile, location);
		c->leaf_counters[i] = is_known ? FIRST_MODULE + location->module : UNKNOWN_LEAVES;
	}
}

static void list_modules(struct statistics *statistics, struct census *c, const uint64_t *counters,
			 const bool *is_listed)
{
	const struct profile *profile = c->profile;
	/* A module with leaves is in use, so most large profiles need no pass over every frame. */
	bool is_settled = true;
	for (size_t i = 0; i < profile->locations.count; i++)
		is_settled &= c->leaf_counters[i] == UNKNOWN_LEAVES || counters[c->leaf_counters[i]];
	if (!is_settled)
		parallel_for_ranges(profile->jobs, profile->samples.count, find_used_modules, c);
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct module *module = &profile->modules.items[i];
		if ((counters[FIRST_MODULE + i] || c->is_used[FIRST_MODULE + i]) && (!is_listed || is_listed[i]))
			vec_push(&statistics->modules, (struct module_row){module, profile_text(profile, module->path),
									   counters[FIRST_MODULE + i]});
	}
	if (counters[UNKNOWN_LEAVES])
		vec_push(&statistics->modules,
			 (struct module_row){NULL, UNKNOWN_MODULE_NAME, counters[UNKNOWN_LEAVES]});
	vec_sort(&statistics->modules, compare_rows);
}

static void compute(struct statistics *statistics, const struct profile *profile, const bool *is_listed)
{
	size_t count = profile->locations.count;
	struct census c = {statistics, profile, xcalloc(count, sizeof *c.symbols),
			   xcalloc(count, sizeof *c.leaf_counters),
			   xcalloc(FIRST_MODULE + profile->modules.count, sizeof *c.is_used)};
	parallel_for_ranges(profile->jobs, count, describe_locations, &c);
	AUTO_FREE uint64_t *counters = parallel_count(profile->jobs, profile->samples.count,
						      FIRST_MODULE + profile->modules.count, count_samples, &c);
	statistics->samples = counters[SAMPLES];
	statistics->with_function = counters[WITH_FUNCTION];
	statistics->with_line = counters[WITH_LINE];
	statistics->with_start_line = counters[WITH_START_LINE];
	statistics->without_caller = counters[WITHOUT_CALLER];
	list_modules(statistics, &c, counters, is_listed);
	free(c.symbols);
	free(c.leaf_counters);
	free((void *)c.is_used);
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
