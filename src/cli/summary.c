#include "cli/summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "session/accounts.h"

enum { LISTED_FUNCTIONS = 10, LISTED_LOSSES = 5 };

/* Rounded down, so that 100% means all. */
static double percent(const struct loaded_profile *loaded, uint64_t samples)
{
	return floor(1000 * statistics_share(&loaded->statistics, samples)) / 10;
}

static void print_totals(const struct options *options, const struct loaded_profile *loaded)
{
	const struct tally *tally = &loaded->tally;
	const struct statistics *statistics = &loaded->statistics;
	uint64_t written = accounts_samples_written(loaded), stacks = loaded->stacks_written;
	text_buffer text = {0};
	text_append(&text, "%" PRIu64 " sample%s in %" PRIu64 " stack%s", written, plural(written), stacks,
		    plural(stacks));
	if (loaded->program)
		text_append(&text, options->settings.for_go_pgo ? " of %s" : ", written for %s", loaded->program);
	uint64_t inputs = loaded->inputs.count + loaded->unlisted_inputs;
	if (inputs > 1)
		text_append(&text, " from %" PRIu64 " inputs", inputs);
	const struct {
		uint64_t count;
		const char *why;
	} dropped[] = {{tally->idle, "idle"},
		       {tally->filtered, "filtered out"},
		       {tally->trimmed, "trimmed"},
		       {loaded->trimming.samples_cut, "cut to --max-depth"}};
	for (size_t i = 0; i < ARRAY_SIZE(dropped); i++)
		if (dropped[i].count)
			text_append(&text, "; %" PRIu64 " %s", dropped[i].count, dropped[i].why);
	for (enum sample_fate fate = FATE_WRITTEN + 1; fate < FATE_COUNT; fate++)
		if (loaded->samples_by_fate[fate])
			text_append(&text, "; %" PRIu64 " %s", loaded->samples_by_fate[fate], fate_names[fate].phrase);
	command_say(options->command, "%s", text.items);
	vec_free(&text);
	if (options->settings.writer->counts != COUNTS_BY_SYMBOL)
		command_say(options->command, "%.1f%% have a function, %.1f%% a line, %.1f%% a start line",
			    percent(loaded, statistics->with_function), percent(loaded, statistics->with_line),
			    percent(loaded, statistics->with_start_line));
	if (tally->without_stack)
		command_say(options->command, "%" PRIu64 " sample%s recorded without a stack", tally->without_stack,
			    tally->without_stack == 1 ? " was" : "s were");
	const struct caller_counts *callers = &tally->callers;
	if (callers->recovered || callers->function_only || callers->not_recovered)
		command_say(options->command,
			    "skipped callers: %" PRIu64 " recovered, %" PRIu64 " without their line, %" PRIu64
			    " not recovered",
			    callers->recovered, callers->function_only, callers->not_recovered);
}

static void print_fit(const struct options *options, const struct fit *fit)
{
	const struct settings *settings = &options->settings;
	double read = floor(1000 * fit->read) / 10, written = floor(1000 * fit->written) / 10;
	if (settings->refits)
		command_say(options->command,
			    "%.1f%% of the profile applied to %s as read, and %.1f%% does after --refit", read,
			    settings->against, written);
	else
		command_say(options->command, "%.1f%% of the profile applies to %s", read, settings->against);
	bool is_repairable = false;
	for (size_t i = 0; i < fit->lost.count; i++) {
		const struct lost_call *call = &fit->lost.items[i];
		is_repairable |= call->reason == LOSS_MOVED || call->reason == LOSS_RENAMED;
		if (i < LISTED_LOSSES || options->verbose)
			command_say(options->command, "  lost %5.2f%%  %s%+" PRId32 "%s%s: %s", 100 * call->share,
				    call->caller, call->offset, call->callee ? " -> " : "",
				    call->callee ? call->callee : "", loss_reason_name(call->reason));
	}
	if (is_repairable && !settings->refits)
		command_say(options->command, "--refit repairs what was moved or renamed");
}

static void print_modules(const struct loaded_profile *loaded)
{
	command_print_line("%s", "");
	command_print_line("Modules:");
	vec_each (row, &loaded->statistics.modules) {
		const struct module *module = row->module;
		string_id problem = module ? module->outcome.problem : 0;
		command_print_line("  %5.1f%%  %-9s %s%s%s", percent(loaded, row->leaf_samples),
				   module && module->outcome.symbols ? module->outcome.symbols : "-", row->path,
				   problem ? ": " : "", profile_text(loaded->profile, problem));
	}
}

struct hot_function {
	uint64_t samples;
	uint32_t function;
};

static int compare_hot_functions(const void *a, const void *b)
{
	const struct hot_function *left = a, *right = b;
	return left->samples != right->samples ? COMPARE(right->samples, left->samples)
					       : COMPARE(left->function, right->function);
}

static void print_hottest_functions(const struct loaded_profile *loaded)
{
	const struct profile *profile = loaded->profile;
	const uint64_t *counts = loaded->statistics.counts;
	AUTO_FREE struct hot_function *hot = xcalloc(profile->functions.count, sizeof *hot);
	vec_each (sample, &profile->samples) {
		size_t count = 0;
		const struct line *leaf =
			sample->depth ? profile_lines(profile, &profile->locations.items[sample->frames[0]], &count)
				      : NULL;
		uint64_t samples = counts ? counts[sample - profile->samples.items] : sample->count;
		if (count)
			hot[leaf->function] =
				(struct hot_function){hot[leaf->function].samples + samples, leaf->function};
	}
	sort_items(hot, profile->functions.count, sizeof *hot, compare_hot_functions);
	for (size_t i = 0; i < MIN(profile->functions.count, LISTED_FUNCTIONS) && hot[i].samples; i++) {
		const struct function *function = &profile->functions.items[hot[i].function];
		AUTO_FREE char *line =
			function->start_line ? text_format(":%" PRId64, function->start_line) : xstrdup("");
		if (i == 0) {
			command_print_line("%s", "");
			command_print_line("Hottest functions:");
		}
		command_print_line("  %5.1f%%  %-32s %s%s", percent(loaded, hot[i].samples),
				   profile_text(profile, function->name), profile_text(profile, function->filename),
				   line);
	}
}

void summary_print_warnings(const struct options *options, const struct warnings *warnings)
{
	for (size_t i = 0; i < warnings->counts.count; i++) {
		AUTO_FREE char *text = warning_text(warnings, i);
		command_say(options->command, "warning: %s", text);
	}
}

void summary_print(const struct options *options, const struct warnings *warnings, const struct loaded_profile *loaded,
		   bool succeeded)
{
	if (succeeded)
		print_totals(options, loaded);
	if (loaded->fit.is_measured)
		print_fit(options, &loaded->fit);
	summary_print_warnings(options, warnings);
	if (succeeded && options->verbose) {
		print_modules(loaded);
		print_hottest_functions(loaded);
	}
}

void summary_print_times(const struct stage_times *times)
{
	command_print_line("%s", "");
	command_print_line("%-22s %8s %8s", "Seconds:", "wall", "CPU");
	vec_each (stage, &times->list)
		command_print_line("  %-20s %8.3f %8.3f", stage->name, stage->wall_seconds, stage->cpu_seconds);
}
