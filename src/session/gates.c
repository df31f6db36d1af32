#include "session/gates.h"

#include <inttypes.h>
#include <math.h>

#include "session/accounts.h"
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
					 unverified_remedy(row->module));
	}
	return true;
}

static bool check_all_contribute(const struct loaded_profile *loaded, struct error *err)
{
	if (loaded->skipped.count)
		return error_set(err, ERR_GATE, "--strict: %s was skipped, as it is %s", loaded->skipped.items[0].path,
				 skip_reason_text(loaded->skipped.items[0].reason));
	vec_each (input, &loaded->inputs)
		if (input_contributes_nothing(input))
			return error_set(err, ERR_GATE, "--strict: %s contributes no samples to the output",
					 input->path);
	return true;
}

static bool check_symbolized(const struct statistics *statistics, double required, struct error *err)
{
	if (100 * (double)statistics->with_line >= required * (double)statistics->samples)
		return true;
	double share = 100 * statistics_share(statistics, statistics->with_line);
	if (!statistics->without_caller)
		return error_set(err, ERR_GATE,
				 "--min-symbolized: %.2f%% of samples have a source line, but %g%% required", share,
				 required);
	uint64_t without_line = statistics->samples - statistics->with_line - statistics->without_caller;
	return error_set(err, ERR_GATE,
			 "--min-symbolized: %.2f%% of samples have a source line and a caller, but %g%% required; "
			 "callers are missing in %.2f%%, and lines in %.2f%%",
			 share, required, 100 * statistics_share(statistics, statistics->without_caller),
			 100 * statistics_share(statistics, without_line));
}

/* For a format that holds symbols and no lines. */
static bool check_symbols(const struct statistics *statistics, uint64_t written, double required, struct error *err)
{
	if (100 * (double)written >= required * (double)statistics->samples)
		return true;
	return error_set(err, ERR_GATE, "--min-symbolized: %.2f%% of samples have a symbol, but %g%% required",
			 100 * statistics_share(statistics, written), required);
}

static bool check_fit(const struct settings *settings, const struct fit *fit, struct error *err)
{
	return !fit->is_measured || 100 * fit->written >= settings->min_fit ||
	       error_set(err, ERR_GATE, "--min-fit: %.2f%% of the profile applies to %s, but %g%% required",
			 floor(10000 * fit->written) / 100, settings->against, settings->min_fit);
}

bool gates_check(const struct settings *settings, const struct loaded_profile *loaded, struct error *err)
{
	uint64_t written = accounts_samples_written(loaded);
	if (written < settings->min_samples)
		return error_set(err, ERR_GATE, "--min-samples: %" PRIu64 " sample%s%s%s, but %" PRIu64 " required",
				 written, plural(written), loaded->program ? " of " : "",
				 loaded->program ? loaded->program : "", settings->min_samples);
	bool is_symbolized = settings->writer->counts == COUNTS_BY_SYMBOL && !settings->listing
				     ? check_symbols(&loaded->statistics, written, settings->min_symbolized, err)
				     : check_symbolized(&loaded->statistics, settings->min_symbolized, err);
	return is_symbolized && check_fit(settings, &loaded->fit, err) &&
	       (!settings->strict || (check_strict(loaded, err) && check_all_contribute(loaded, err)));
}
