#include "session/gates.h"

#include <inttypes.h>

#include "session/symbol_warnings.h"

static bool check_strict(const struct loaded_profile *loaded, struct error *err)
{
	vec_each (input, &loaded->inputs)
		if (input->damaged)
			return error_set(err, ERR_GATE, "--strict: %s is damaged", input->path);
	vec_each (row, &loaded->statistics.modules) {
		if (row->module && row->module->outcome.match == MATCH_MISMATCHED)
			return error_set(err, ERR_GATE, "--strict: the file found for %s is of another build",
					 row->path);
		if (module_row_is_unverified(row))
			return error_set(err, ERR_GATE, "--strict: the file used for %s is unverified; %s", row->path,
					 unverified_remedy(loaded->profile, row->module));
	}
	return true;
}

bool gates_check(const struct settings *settings, const struct loaded_profile *loaded, struct error *err)
{
	const struct statistics *statistics = &loaded->statistics;
	if (statistics->samples < settings->min_samples)
		return error_set(err, ERR_GATE, "--min-samples: %" PRIu64 " sample%s, but %" PRIu64 " required",
				 statistics->samples, plural(statistics->samples), settings->min_samples);
	if (100 * (double)statistics->with_line < settings->min_symbolized * (double)statistics->samples)
		return error_set(err, ERR_GATE,
				 "--min-symbolized: %.2f%% of samples have a source line, but %g%% required",
				 100 * statistics_share(statistics, statistics->with_line), settings->min_symbolized);
	return !settings->strict || check_strict(loaded, err);
}
