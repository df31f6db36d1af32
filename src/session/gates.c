/* The checks that a CI job can ask for, so that a useless profile fails the job. */
#include <inttypes.h>

#include "cli/run.h"

static bool check_strict(const struct run *run, struct error *err)
{
	vec_each (input, &run->inputs)
		if (input->damaged)
			return error_set(err, ERR_GATE, "--strict: %s is damaged", input->path);
	vec_each (row, &run->statistics.modules) {
		if (row->module && row->module->outcome.match == MATCH_MISMATCHED)
			return error_set(err, ERR_GATE, "--strict: the file found for %s is of another build",
					 row->path);
		if (module_row_is_unverified(row))
			return error_set(err, ERR_GATE,
					 "--strict: the file used for %s is unverified; record with --buildid-mmap",
					 row->path);
	}
	return true;
}

bool run_check_gates(const struct run *run, struct error *err)
{
	const struct options *options = run->options;
	const struct statistics *statistics = &run->statistics;
	if (statistics->samples < options->min_samples)
		return error_set(err, ERR_GATE, "--min-samples: %" PRIu64 " sample%s, but %" PRIu64 " required",
				 statistics->samples, plural(statistics->samples), options->min_samples);
	if (100 * (double)statistics->with_line < options->min_symbolized * (double)statistics->samples)
		return error_set(err, ERR_GATE,
				 "--min-symbolized: %.2f%% of samples have a source line, but %g%% required",
				 100 * statistics_share(statistics, statistics->with_line), options->min_symbolized);
	return !options->strict || check_strict(run, err);
}
