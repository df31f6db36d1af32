#include "transform/rates.h"

#include <math.h>

#include "profile/columns.h"
#include "profile/counting.h"
#include "profile/event_name.h"
#include "profile/units.h"

enum { COUNT_COLUMN, TIME_COLUMN };

enum measure { MEASURE_NONE, MEASURE_CLOCK, MEASURE_CYCLES };

static enum measure measure_of(const char *event)
{
	if (event_name_is_clock(event))
		return MEASURE_CLOCK;
	return event_name_is_cpu_time(event) ? MEASURE_CYCLES : MEASURE_NONE;
}

static bool has_count_column(const struct profile *profile)
{
	return profile->columns.count && column_counts_samples(profile, COUNT_COLUMN);
}

static enum measure measure_of_time_column(const struct profile *profile)
{
	if (profile->columns.count <= TIME_COLUMN || column_counts_samples(profile, TIME_COLUMN))
		return MEASURE_NONE;
	AUTO_FREE char *event = column_event_name(profile, TIME_COLUMN);
	return measure_of(event);
}

/* In nanoseconds, if it is a time. */
static double stated_period(const struct profile *profile)
{
	int64_t ratio = unit_ratio(profile_text(profile, profile->period_type.unit), "nanoseconds");
	return (double)profile->period * (double)MAX(ratio, 1);
}

void rates_add_time_column(struct profile *profile)
{
	double period = stated_period(profile);
	if (profile->columns.count != 1 || !has_count_column(profile) || period < 1 || period >= 0x1p63 ||
	    !event_name_is_clock(profile_text(profile, profile->period_type.type)))
		return;
	struct value_type columns[] = {profile->columns.items[COUNT_COLUMN],
				       {profile_intern(profile, "cpu"), profile_intern(profile, "nanoseconds")}};
	profile_set_columns(profile, columns, (uint32_t[]){COUNT_COLUMN, COUNT_COLUMN}, ARRAY_SIZE(columns));
	for (size_t i = 0; i < profile->samples.count; i++) {
		int64_t *time = &profile_values(profile, i)[TIME_COLUMN];
		profile->overflowed |= __builtin_mul_overflow(*time, (int64_t)period, time);
	}
}

/* Each sample brings the same number of branch records, so those grow with the rate too. */
static void weigh_branch_counts(struct sampling_rates *rates, struct profile *input)
{
	if (!input->branch_counts.list.count)
		return;
	uint64_t period = (uint64_t)MAX(input->period, 1);
	vec_each (counted, &input->branch_counts.list)
		input->overflowed |= __builtin_mul_overflow(counted->count, period, &counted->count);
	if (!rates->shortest_branch_period || period < rates->shortest_branch_period)
		rates->shortest_branch_period = period;
}

void rates_add_input(struct sampling_rates *rates, struct profile *input)
{
	if (!input->samples.count)
		return;
	weigh_branch_counts(rates, input);
	enum measure measure = measure_of(profile_text(input, input->period_type.type));
	double period = stated_period(input);
	if (period <= 0 && measure_of_time_column(input) && profile_column_total(input, COUNT_COLUMN)) {
		measure = measure_of_time_column(input);
		period = (double)profile_column_total(input, TIME_COLUMN) /
			 (double)profile_column_total(input, COUNT_COLUMN);
	}
	rates->has_clock |= measure == MEASURE_CLOCK;
	rates->has_cycles |= measure == MEASURE_CYCLES;
	rates->has_unknown |= period <= 0;
	if (period <= 0)
		return;
	rates->shortest_period = rates->shortest_period > 0 ? fmin(rates->shortest_period, period) : period;
	rates->longest_period = fmax(rates->longest_period, period);
}

void rates_add_all(struct sampling_rates *rates, const struct sampling_rates *more)
{
	if (more->shortest_period > 0 &&
	    (rates->shortest_period <= 0 || more->shortest_period < rates->shortest_period))
		rates->shortest_period = more->shortest_period;
	rates->longest_period = fmax(rates->longest_period, more->longest_period);
	rates->has_clock |= more->has_clock;
	rates->has_cycles |= more->has_cycles;
	rates->has_unknown |= more->has_unknown;
	uint64_t period = more->shortest_branch_period;
	if (period && (!rates->shortest_branch_period || period < rates->shortest_branch_period))
		rates->shortest_branch_period = period;
}

/* The mean period of cycles varies a little between recordings at one frequency. */
static bool periods_differ(const struct sampling_rates *rates)
{
	return rates->longest_period > rates->shortest_period * 1.1;
}

/* The shortest period of any sample, or 0 if the counts follow the time already, to within restate_counts' rounding. */
static double period_to_restate_at(const struct profile *profile)
{
	enum { MAX_GROWTH = 1000 };
	const double rounding = 1.5;
	uint64_t count = profile_column_total(profile, COUNT_COLUMN), time = profile_column_total(profile, TIME_COLUMN);
	if (!count || !time)
		return 0;
	double mean = (double)time / (double)count, shortest = mean;
	bool is_uneven = false;
	for (size_t i = 0; i < profile->samples.count; i++) {
		const int64_t *values = profile_values(profile, i);
		if (values[COUNT_COLUMN] <= 0 || values[TIME_COLUMN] <= 0)
			continue;
		shortest = fmin(shortest, (double)values[TIME_COLUMN] / (double)values[COUNT_COLUMN]);
		is_uneven |= fabs((double)values[TIME_COLUMN] / mean - (double)values[COUNT_COLUMN]) > rounding;
	}
	return is_uneven ? fmax(shortest, mean / MAX_GROWTH) : 0;
}

/* Each rounding error is handed to the next sample, or single samples would all round the same way. */
static void restate_counts(struct profile *profile, double period)
{
	long double error = 0;
	for (size_t i = 0; i < profile->samples.count; i++) {
		int64_t *values = profile_values(profile, i);
		if (values[COUNT_COLUMN] <= 0 || values[TIME_COLUMN] <= 0)
			continue;
		long double exact = (long double)values[TIME_COLUMN] / fmax(period, 1) + error;
		long double rounded = fminl(fmaxl(roundl(exact), 1), 0x1p62L);
		error = fminl(fmaxl(exact - rounded, -0.5L), 0.5L);
		values[COUNT_COLUMN] = (int64_t)rounded;
	}
	struct value_type time = profile->columns.items[TIME_COLUMN];
	if (profile->period_type.type == time.type && profile->period_type.unit == time.unit)
		profile->period = (int64_t)fmin(round(period), 0x1p62);
}

static const char *why_incomparable(const struct sampling_rates *rates)
{
	if (rates->has_clock && rates->has_cycles)
		return "some count cycles and others time";
	if (rates->has_unknown)
		return "not all of them state their sampling rate";
	return periods_differ(rates) ? "their rates differ and they share no column of CPU time" : NULL;
}

void rates_equalize(const struct sampling_rates *rates, struct profile *merged, struct warnings *warnings)
{
	uint64_t unit = MAX(rates->shortest_branch_period, 1);
	vec_each (counted, &merged->branch_counts.list)
		counted->count = add_saturating(counted->count, unit / 2) / unit;
	if (!has_count_column(merged))
		return;
	enum measure measure = measure_of_time_column(merged);
	/* A clock's period is fixed. That of cycles varies within a recording, so only whole inputs are compared. */
	double period = measure == MEASURE_CLOCK ? period_to_restate_at(merged) : 0;
	if (measure == MEASURE_CYCLES && periods_differ(rates))
		period = rates->shortest_period;
	if (period > 0)
		restate_counts(merged, period);
	if (measure == MEASURE_NONE && why_incomparable(rates))
		warning_add(
			warnings,
			"the inputs weigh by their numbers of samples, not by CPU time, as %s; record them alike, or "
			"set their shares with --normalize and --weight",
			why_incomparable(rates));
}
