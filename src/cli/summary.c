/* What a person reads on standard error. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/os/file.h"
#include "cli/run.h"

enum { LISTED_PROBLEMS = 5, LISTED_UNVERIFIED = 3, LISTED_FUNCTIONS = 10 };

static void print_line(const char *format, ...) PRINTF_LIKE(1);

static void print_line(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = text_vformat(format, args);
	va_end(args);
	AUTO_FREE char *printable = text_printable(text);
	fprintf(stderr, "%s\n", printable);
}

void command_say(const struct command *command, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = text_vformat(format, args);
	va_end(args);
	print_line("%s: %s", command->name, text);
}

/* Rounded down, so that 100% means all. */
static double percent(const struct run *run, uint64_t samples)
{
	return floor(1000 * statistics_share(&run->statistics, samples)) / 10;
}

static void warn_of_unverified(struct run *run)
{
	text_buffer names = {0};
	size_t count = 0;
	vec_each (row, &run->statistics.modules)
		if (module_row_is_unverified(row) && count++ < LISTED_UNVERIFIED)
			text_append(&names, "%s%s", names.count ? ", " : "", path_base_name(row->path));
	if (count)
		warning_add(&run->warnings,
			    "names are unverified for %zu module%s with no recorded build id (%s%s); "
			    "`perf record --buildid-mmap` records the ids",
			    count, plural(count), names.items, count > LISTED_UNVERIFIED ? ", ..." : "");
	vec_free(&names);
}

void run_add_symbol_warnings(struct run *run)
{
	size_t problems = 0, unlisted = 0;
	vec_each (row, &run->statistics.modules) {
		if (!row->module || !row->module->outcome.problem)
			continue;
		AUTO_FREE char *weight = row->leaf_samples ? text_format("%" PRIu64 " sample%s", row->leaf_samples,
									 plural(row->leaf_samples))
							   : xstrdup("only a caller");
		if (problems++ < LISTED_PROBLEMS || row->module->outcome.match == MATCH_MISMATCHED)
			warning_add(&run->warnings, "%s (%s): %s", row->path, weight,
				    profile_text(run->profile, row->module->outcome.problem));
		else
			unlisted++;
	}
	if (unlisted)
		warning_add(&run->warnings, "%zu more module%s with missing symbols; -v and --report list them all",
			    unlisted, plural(unlisted));
	warn_of_unverified(run);
}

static void print_totals(const struct run *run)
{
	const struct tally *tally = &run->tally;
	const struct statistics *statistics = &run->statistics;
	text_buffer text = {0};
	text_append(&text, "%" PRIu64 " sample%s in %zu stack%s", statistics->samples, plural(statistics->samples),
		    run->profile->samples.count, plural(run->profile->samples.count));
	if (run->program)
		text_append(&text, run->options->for_go_pgo ? " of %s" : ", written for %s", run->program);
	if (run->inputs.count > 1)
		text_append(&text, " from %zu inputs", run->inputs.count);
	const struct {
		uint64_t count;
		const char *why;
	} dropped[] = {{tally->idle, "idle"},
		       {tally->filtered, "filtered out"},
		       {tally->trimmed, "trimmed"},
		       {run->trimming.samples_cut, "cut to --max-depth"}};
	for (size_t i = 0; i < ARRAY_SIZE(dropped); i++)
		if (dropped[i].count)
			text_append(&text, "; %" PRIu64 " %s", dropped[i].count, dropped[i].why);
	command_say(run->options->command, "%s", text.items);
	vec_free(&text);
	command_say(run->options->command, "%.1f%% have a function, %.1f%% a line, %.1f%% a start line",
		    percent(run, statistics->with_function), percent(run, statistics->with_line),
		    percent(run, statistics->with_start_line));
	const struct caller_counts *callers = &tally->callers;
	if (callers->recovered || callers->function_only || callers->not_recovered)
		command_say(run->options->command,
			    "skipped callers: %" PRIu64 " recovered, %" PRIu64 " without their line, %" PRIu64
			    " not recovered",
			    callers->recovered, callers->function_only, callers->not_recovered);
}

static void print_modules(const struct run *run)
{
	print_line("%s", "");
	print_line("Modules:");
	vec_each (row, &run->statistics.modules) {
		const struct module *module = row->module;
		string_id problem = module ? module->outcome.problem : 0;
		print_line("  %5.1f%%  %-9s %s%s%s", percent(run, row->leaf_samples),
			   module && module->outcome.symbols ? module->outcome.symbols : "-", row->path,
			   problem ? ": " : "", profile_text(run->profile, problem));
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

static void print_hottest_functions(const struct run *run)
{
	const struct profile *profile = run->profile;
	AUTO_FREE struct hot_function *hot = xcalloc(profile->functions.count, sizeof *hot);
	vec_each (sample, &profile->samples) {
		size_t count = 0;
		const struct line *leaf =
			sample->depth ? profile_lines(profile, &profile->locations.items[sample->frames[0]], &count)
				      : NULL;
		if (count)
			hot[leaf->function] =
				(struct hot_function){hot[leaf->function].samples + sample->count, leaf->function};
	}
	qsort(hot, profile->functions.count, sizeof *hot, compare_hot_functions);
	for (size_t i = 0; i < MIN(profile->functions.count, LISTED_FUNCTIONS) && hot[i].samples; i++) {
		const struct function *function = &profile->functions.items[hot[i].function];
		AUTO_FREE char *line =
			function->start_line ? text_format(":%" PRId64, function->start_line) : xstrdup("");
		if (i == 0) {
			print_line("%s", "");
			print_line("Hottest functions:");
		}
		print_line("  %5.1f%%  %-32s %s%s", percent(run, hot[i].samples), profile_text(profile, function->name),
			   profile_text(profile, function->filename), line);
	}
}

void run_print_summary(const struct run *run, bool succeeded)
{
	if (succeeded)
		print_totals(run);
	for (size_t i = 0; i < run->warnings.counts.count; i++) {
		AUTO_FREE char *text = warning_text(&run->warnings, i);
		command_say(run->options->command, "warning: %s", text);
	}
	if (succeeded && run->options->verbose) {
		print_modules(run);
		print_hottest_functions(run);
	}
}
