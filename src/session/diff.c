#include "session/diff.h"

#include "compare/common_names.h"
#include "compare/difference.h"
#include "compare/tables.h"
#include "profile/counting.h"
#include "profile/event_name.h"
#include "session/accounts.h"
#include "session/gates.h"
#include "session/load.h"
#include "session/unused_options.h"
#include "writers/flamegraph/flamegraph.h"
#include "writers/pprof.h"

static bool load_side(struct session *session, struct input_spec input, struct loaded_profile *loaded,
		      struct error *err)
{
	struct warnings earlier = session->warnings;
	session->warnings = (struct warnings){0};
	bool ok = session_load(session, &(input_spec_vec){.items = &input, .count = 1}, loaded, err);
	for (size_t i = 0; i < session->warnings.counts.count; i++) {
		AUTO_FREE char *text = warning_text(&session->warnings, i);
		bool is_named = text_starts_with(text, input.path);
		warning_add(&earlier, "%s%s%s", is_named ? "" : input.path, is_named ? "" : ": ", text);
	}
	warnings_deinit(&session->warnings);
	session->warnings = earlier;
	if (ok) {
		accounts_close(loaded, NULL, NULL);
		ok = gates_check(session->settings, loaded, err);
	}
	return ok || (!strstr(err->text, input.path) && error_prefix(err, "%s", input.path));
}

static bool load_sides(struct session *session, const struct input_spec *inputs, struct diff *diff, struct error *err)
{
	struct warnings unused[SIDE_COUNT] = {0};
	bool ok = true;
	for (enum side side = 0; ok && side < SIDE_COUNT; side++) {
		session->unused_options = &unused[side];
		ok = load_side(session, inputs[side], &diff->sides[side], err);
	}
	session->unused_options = NULL;
	unused_options_of_both(&session->warnings, &unused[SIDE_BASE], &unused[SIDE_NEW]);
	warnings_deinit(&unused[SIDE_BASE]);
	warnings_deinit(&unused[SIDE_NEW]);
	return ok;
}

/* Two profiles without names would be alike, whatever they hold. */
static bool check_names(struct session *session, const struct diff *diff, enum side side, struct error *err)
{
	const double fewest_without_warning = 0.9;
	double named = diff->shares.sides[side].with_name;
	if (named <= 0)
		return error_set(err, ERR_NOT_FOUND,
				 "no sample is in a named function; name the program with --binary");
	if (named < fewest_without_warning)
		warning_add(&session->warnings,
			    "%s: %.0f%% of it has no function's name, and is compared by module only",
			    diff->paths[side], 100 * (1 - named));
	return true;
}

/* For the caller to free. */
static char *measure_of(const struct diff *diff, enum side side)
{
	const struct profile *profile = diff->sides[side].profile;
	AUTO_FREE char *event = column_event_name(profile, diff->shares.sides[side].column);
	bool is_time = event_name_is_cpu_time(event) || text_equal(event, "samples") || text_equal(event, "cpu");
	return is_time ? xstrdup("CPU time") : event_name_plain(event);
}

static bool compare(struct session *session, struct diff *diff, struct error *err)
{
	give_common_names(diff->sides[SIDE_BASE].profile, diff->sides[SIDE_NEW].profile);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		if (!shares_add(&diff->shares, side, diff->sides[side].profile, err) ||
		    !check_names(session, diff, side, err))
			return error_prefix(err, "%s", diff->paths[side]);
	AUTO_FREE char *base = measure_of(diff, SIDE_BASE);
	AUTO_FREE char *new = measure_of(diff, SIDE_NEW);
	if (!text_equal(base, new))
		warning_add(&session->warnings, "shares of %s are compared with shares of %s; --sample-type chooses",
			    base, new);
	comparison_init(&diff->comparison, &diff->shares);
	diff->is_compared = true;
	return true;
}

static bool write_tables(const struct diff *diff, enum diff_format format, struct output *output, struct error *err)
{
	struct compared_input inputs[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++)
		inputs[side] = (struct compared_input){diff->paths[side], diff->sides[side].profile,
						       &diff->shares.sides[side]};
	text_buffer text = {0};
	(format == DIFF_MARKDOWN ? tables_as_markdown : tables_as_text)(&text, &diff->comparison, inputs);
	bool ok = output_write(output, text.items, text.count, err);
	vec_free(&text);
	return ok;
}

static bool write_format(struct session *session, struct diff *diff, struct output *output, struct error *err)
{
	const struct settings *settings = session->settings;
	struct profile *base = diff->sides[SIDE_BASE].profile, *new = diff->sides[SIDE_NEW].profile, *both;
	bool ok;
	if (settings->diff.format == DIFF_FLAMEGRAPH) {
		both = difference_side_by_side(base, new, &session->warnings, err);
		ok = both &&
		     flamegraph_write_difference(both, diff->paths[SIDE_BASE], diff->paths[SIDE_NEW], output, err);
	} else if (settings->diff.format == DIFF_PPROF) {
		struct write_request request = {.jobs = settings->jobs, .warnings = &session->warnings};
		both = difference_subtract(base, new, settings->diff.scales_base, &session->warnings, err);
		ok = both ? pprof_writer.write(both, &request, output, err)
			  : error_prefix(err, "cannot subtract %s from %s", diff->paths[SIDE_BASE],
					 diff->paths[SIDE_NEW]);
	} else {
		return write_tables(diff, settings->diff.format, output, err);
	}
	profile_destroy(both);
	return ok;
}

static bool write_output(struct session *session, struct diff *diff, struct error *err)
{
	struct output output;
	if (session->settings->diff.is_report_only)
		return true;
	if (!output_open(&output, settings_output_path(session->settings), false, err))
		return false;
	if (write_format(session, diff, &output, err))
		return output_commit(&output, err);
	output_discard(&output);
	return false;
}

static bool check_gates(const struct settings *settings, const struct comparison *c, struct error *err)
{
	const double rounding = 1e-9;
	double overlap = 100 * (settings->for_go_pgo ? c->call_overlap : c->function_overlap);
	if (overlap + rounding < settings->diff.min_overlap)
		return error_set(err, ERR_GATE, "--min-overlap: the %s overlap by %.2f%%, but %g%% required",
				 settings->for_go_pgo ? "calls" : "functions", overlap, settings->diff.min_overlap);
	vec_each (change, &c->self)
		if (100 * change_growth_beyond_noise(change) > settings->diff.max_growth)
			return error_set(
				err, ERR_GATE,
				"--max-growth: a share grew from %.2f%% to %.2f%%, %.2f points beyond noise, but %g "
				"allowed: %s",
				100 * change->base, 100 * change->new, 100 * change_growth_beyond_noise(change),
				settings->diff.max_growth, change->name);
	return true;
}

bool diff_run(struct session *session, const struct input_spec *inputs, struct diff *diff, struct error *err)
{
	*diff = (struct diff){.paths = {inputs[SIDE_BASE].path, inputs[SIDE_NEW].path}};
	bool ok = load_sides(session, inputs, diff, err) && compare(session, diff, err);
	session->progress.finish(session->progress.context);
	return ok && write_output(session, diff, err) && check_gates(session->settings, &diff->comparison, err);
}

void diff_deinit(struct diff *diff)
{
	comparison_deinit(&diff->comparison);
	shares_deinit(&diff->shares);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		loaded_profile_deinit(&diff->sides[side]);
}
