#include "session/accounts.h"

#include <math.h>

#include "base/os/parallel.h"
#include "profile/counting.h"
#include "profile/origins.h"
#include "profile/samples.h"

const struct fate_name fate_names[FATE_COUNT] = {
	[FATE_OUTSIDE_PROGRAM] = {"outside_program", "outside the program"},
	[FATE_NO_VALUE] = {"no_value", "not in the one column that the format holds"},
	[FATE_NO_LINE] = {"no_line", "dropped for lack of a line"},
	[FATE_NO_START_LINE] = {"no_start_line", "dropped for lack of a start line"},
	[FATE_UNSAFE_NAME] = {"unsafe_name", "dropped for a name that the format cannot hold"},
	[FATE_INLINED_TOO_DEEP] = {"inlined_too_deep", "dropped as inlined too deep"},
	[FATE_NO_SYMBOL] = {"no_symbol", "dropped for lack of a symbol"},
};

/* Tracing takes memory for each stack of each input, so it is done only where it can change an answer. */
static bool needs_tracing(const struct settings *settings, const struct loaded_profile *loaded,
			  const struct profile *profile)
{
	if (!loaded->has_many_inputs || !(settings->report || settings->strict))
		return false;
	size_t counting_columns = 0;
	for (uint32_t i = 0; i < profile->columns.count; i++)
		counting_columns += column_counts_samples(profile, i);
	return settings->trim > 0 || settings->for_go_pgo || settings->writer->describes_one_program ||
	       counting_columns > 1 || (!counting_columns && settings->writer->only_column);
}

void accounts_open_input(const struct settings *settings, struct loaded_profile *loaded, uint32_t input,
			 struct profile *profile)
{
	struct input_outcome *outcome = &loaded->inputs.items[input];
	outcome->samples_written = profile_sample_count(profile);
	outcome->is_traced = needs_tracing(settings, loaded, profile);
	/* Merging destroys the input's profile. */
	arena_absorb(&loaded->origin_storage, &profile->origin_storage);
	for (size_t i = 0; outcome->is_traced && i < profile->samples.count; i++) {
		struct sample *sample = &profile->samples.items[i];
		sample_add_origin(sample, &loaded->origin_storage,
				  (struct sample_origin){.count = sample->count, .kind = ORIGIN_INPUT, .input = input});
	}
}

/* `count` times `part` over `whole`, rounded. */
static uint64_t share_of(uint64_t count, uint64_t part, uint64_t whole)
{
	return part >= whole ? count : (uint64_t)roundl((long double)count * (long double)part / (long double)whole);
}

struct format_limits {
	const struct profile *profile;
	uint32_t column; /* or NO_ID for all */
	u32_vec counting_columns;
	enum sample_fate *leaves; /* for each location, if the format is a compiler's */
};

static enum sample_fate fate_of_stack(const struct format_limits *limits, const struct sample *sample)
{
	if (!limits->leaves)
		return FATE_WRITTEN;
	return sample->depth ? limits->leaves[sample->frames[0]] : FATE_OUTSIDE_PROGRAM;
}

/* One row may stand for samples of several events, of which the column holds one. */
static uint64_t samples_in_column(const struct format_limits *limits, size_t row)
{
	uint64_t count = limits->profile->samples.items[row].count;
	if (limits->column == NO_ID)
		return count;
	const int64_t *values = profile_values(limits->profile, row);
	int64_t value = values[limits->column];
	if (!value || (value < 0 && limits->leaves))
		return 0;
	if (!column_counts_samples(limits->profile, limits->column))
		return count;
	return share_of(count, magnitude(value), row_sample_count(values, &limits->counting_columns));
}

/* The samples of each fate come first. */
enum counter { STACKS_WRITTEN = FATE_COUNT, FIRST_KIND, FIRST_INPUT = FIRST_KIND + ORIGIN_KIND_COUNT };

/* Shares are taken of running sums, so that the inputs' add up to `written`. */
static void credit_origins(const struct sample *sample, uint64_t written, uint64_t *counters)
{
	uint64_t seen[ORIGIN_KIND_COUNT] = {0};
	for (const struct sample_origin *origin = sample->origins; origin;
	     origin = origin_after(sample->origins, origin)) {
		uint64_t before = share_of(seen[origin->kind], written, sample->count);
		seen[origin->kind] = add_saturating(seen[origin->kind], origin->count);
		uint64_t credit = share_of(seen[origin->kind], written, sample->count) - before;
		counters[FIRST_KIND + origin->kind] += credit;
		if (origin->kind == ORIGIN_INPUT)
			counters[FIRST_INPUT + origin->input] += credit;
	}
}

static void count_rows(const void *context, size_t first, size_t end, uint64_t *counters)
{
	const struct format_limits *limits = context;
	for (size_t row = first; row < end; row++) {
		const struct sample *sample = &limits->profile->samples.items[row];
		enum sample_fate fate = fate_of_stack(limits, sample);
		uint64_t in_column = samples_in_column(limits, row);
		counters[fate] = add_saturating(counters[fate], in_column);
		counters[FATE_NO_VALUE] = add_saturating(counters[FATE_NO_VALUE], sample->count - in_column);
		if (fate == FATE_WRITTEN && (in_column || limits->column == NO_ID)) {
			counters[STACKS_WRITTEN]++;
			credit_origins(sample, in_column, counters);
		}
	}
}

static void count_fates(struct loaded_profile *loaded, const struct format_limits *limits)
{
	const struct profile *profile = loaded->profile;
	AUTO_FREE uint64_t *counters = parallel_count(profile->jobs, profile->samples.count,
						      FIRST_INPUT + loaded->inputs.count, count_rows, limits);
	uint64_t *fates = loaded->samples_by_fate, *by_kind = counters + FIRST_KIND;
	for (enum sample_fate fate = 0; fate < FATE_COUNT; fate++)
		fates[fate] = add_saturating(fates[fate], counters[fate]);
	loaded->stacks_written += counters[STACKS_WRITTEN];
	for (size_t i = 0; i < loaded->inputs.count; i++)
		loaded->inputs.items[i].samples_written += counters[FIRST_INPUT + i];
	/* A caller taken from arm64's link register leaves no note on its sample. */
	uint64_t recovered = by_kind[ORIGIN_CALLER_RECOVERED] + loaded->tally.unwound[UNWIND_RECOVERED_CALLER];
	loaded->tally.callers.recovered = MIN(recovered, fates[FATE_WRITTEN]);
	loaded->tally.callers.function_only = by_kind[ORIGIN_CALLER_FUNCTION_ONLY];
	loaded->tally.callers.not_recovered = by_kind[ORIGIN_CALLER_NOT_RECOVERED];
}

void accounts_close(struct loaded_profile *loaded, const struct writer *writer, const struct write_request *request)
{
	const struct profile *profile = loaded->profile;
	struct format_limits limits = {.profile = profile, .column = NO_ID};
	profile_counting_columns(profile, &limits.counting_columns);
	if (writer && writer->only_column && profile->columns.count)
		limits.column = writer->only_column(profile);
	if (writer && writer->judge_leaves) {
		limits.leaves = xcalloc(profile->locations.count, sizeof *limits.leaves);
		writer->judge_leaves(profile, request, limits.leaves);
	}
	vec_each (input, &loaded->inputs)
		if (input->is_traced)
			input->samples_written = 0;
	count_fates(loaded, &limits);
	if (!loaded->has_many_inputs)
		loaded->inputs.items[0].samples_written = loaded->samples_by_fate[FATE_WRITTEN];
	if (limits.leaves || loaded->samples_by_fate[FATE_NO_VALUE]) {
		uint64_t *counts = xcalloc(profile->samples.count, sizeof *counts);
		for (size_t row = 0; row < profile->samples.count; row++)
			if (fate_of_stack(&limits, &profile->samples.items[row]) != FATE_OUTSIDE_PROGRAM)
				counts[row] = samples_in_column(&limits, row);
		statistics_narrow(&loaded->statistics, profile, counts, limits.leaves ? request->is_program : NULL);
	}
	free(limits.leaves);
	vec_free(&limits.counting_columns);
}

/*
 * Counted in the profile itself, so that a sample lost on the way shows as a difference from the tally. After a failure
 * to load there is no whole profile, and the tally says what had been selected.
 */
uint64_t accounts_samples_written(const struct loaded_profile *loaded)
{
	const struct tally *tally = &loaded->tally;
	if (!loaded->is_complete)
		return tally->read - tally->idle - tally->filtered - tally->trimmed;
	uint64_t count = profile_sample_count(loaded->profile);
	for (enum sample_fate fate = FATE_WRITTEN + 1; fate < FATE_COUNT; fate++)
		count -= MIN(count, loaded->samples_by_fate[fate]);
	return count;
}
