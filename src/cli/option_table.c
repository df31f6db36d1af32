/* What each option means. */
#include <math.h>
#include <stddef.h>

#include "cli/options.h"
#include "transform/columns.h"
#include "writers/gcc_version.h"

#define OPTION_HANDLER(name)                                                                                   \
	static bool name(__attribute__((unused)) struct options *options, __attribute__((unused)) void *field, \
			 __attribute__((unused)) const char *argument, __attribute__((unused)) struct error *err)

static bool expected(struct error *err, const char *what)
{
	return error_set(err, ERR_USAGE, "expected %s", what);
}

OPTION_HANDLER(set_flag)
{
	*(bool *)field = true;
	return true;
}

OPTION_HANDLER(set_text)
{
	*(const char **)field = argument;
	return true;
}

OPTION_HANDLER(add_text)
{
	vec_push((text_vec *)field, argument);
	return true;
}

OPTION_HANDLER(add_names)
{
	string_list_split(field, argument, ",");
	return ((string_list *)field)->count || expected(err, "names, separated by commas");
}

OPTION_HANDLER(add_numbers)
{
	string_list items = {0};
	string_list_split(&items, argument, ", ");
	bool ok = items.count;
	vec_each (item, &items) {
		uint64_t number;
		ok &= text_to_u64(*item, &number);
		vec_push((u64_vec *)field, number);
	}
	string_list_deinit(&items);
	return ok || expected(err, "numbers, separated by commas");
}

OPTION_HANDLER(set_count)
{
	return text_to_u64(argument, field) || expected(err, "a whole number");
}

OPTION_HANDLER(set_percent)
{
	AUTO_FREE char *number = xstrndup(argument, strlen(argument) - text_ends_with(argument, "%"));
	return (text_to_double(number, field) && *(double *)field <= 100) ||
	       expected(err, "a percentage from 0 to 100");
}

OPTION_HANDLER(set_min_fit)
{
	options->settings.has_min_fit = true;
	return set_percent(options, field, argument, err);
}

OPTION_HANDLER(set_jobs)
{
	enum { MAX_JOBS = 256 };
	uint64_t jobs;
	if (!text_to_u64(argument, &jobs) || !jobs)
		return expected(err, "a whole number from 1 up");
	options->settings.jobs = (unsigned)MIN(jobs, MAX_JOBS);
	return true;
}

OPTION_HANDLER(set_format)
{
	const struct writer *named = writer_named(argument);
	if (named) {
		settings_set_writer(&options->settings, named);
		return true;
	}
	text_buffer names = {0};
	for (const struct writer *const *writer = writers; *writer; writer++)
		text_append(&names, "%s%s", names.count ? " or " : "", (*writer)->name);
	expected(err, names.items);
	vec_free(&names);
	return false;
}

OPTION_HANDLER(set_diff_format)
{
	static const char *const names[] = {[DIFF_TEXT] = "text",
					    [DIFF_MARKDOWN] = "markdown",
					    [DIFF_FLAMEGRAPH] = "flamegraph",
					    [DIFF_PPROF] = "pprof"};
	for (enum diff_format format = 0; format < ARRAY_SIZE(names); format++) {
		options->settings.diff.format = format;
		if (text_equal(argument, names[format]))
			return true;
	}
	return expected(err, "text or markdown or flamegraph or pprof");
}

/* Takes what `gcc -dumpversion` prints, which is 14 or 14.2.0. */
OPTION_HANDLER(set_gcc_version)
{
	enum { MAX_VERSION = 99 };
	AUTO_FREE char *major = xstrndup(argument, strcspn(argument, "."));
	bool is_well_formed =
		!argument[strspn(argument, "0123456789.")] && !strstr(argument, "..") && !text_ends_with(argument, ".");
	uint64_t version;
	if (!is_well_formed || !text_to_u64(major, &version) || version < OLDEST_GCC || version > MAX_VERSION)
		return error_set(err, ERR_USAGE, "expected a GCC version from %d up, such as 14 or 14.2.0", OLDEST_GCC);
	options->settings.gcc_version = (unsigned)version;
	return true;
}

OPTION_HANDLER(set_sample_types)
{
	options->settings.sample_types = argument;
	return column_list_is_well_formed(argument) || expected(err, "TYPE/UNIT[=COLUMN],..., such as samples/count");
}

static bool parse_seconds(const char *text, bool *is_given, uint64_t *nanos)
{
	double seconds = 0;
	*is_given = *text;
	if (*is_given && (!text_to_double(text, &seconds) || seconds > 9e9))
		return false;
	*nanos = (uint64_t)llround(seconds * 1e9);
	return true;
}

OPTION_HANDLER(set_time)
{
	struct selection *s = &options->settings.selection;
	const char *comma = strchr(argument, ',');
	AUTO_FREE char *start = xstrndup(argument, strcspn(argument, ","));
	if (!comma || !parse_seconds(start, &s->has_time_start, &s->time_start) ||
	    !parse_seconds(comma + 1, &s->has_time_end, &s->time_end))
		return expected(err, "START,END in seconds, such as 1.5,10 or 2, or ,30");
	return !s->has_time_end || s->time_start < s->time_end || expected(err, "START to come before END");
}

OPTION_HANDLER(keep_idle)
{
	options->settings.selection.idle = IDLE_KEEP;
	return true;
}

OPTION_HANDLER(drop_idle)
{
	options->settings.selection.idle = IDLE_DROP;
	return true;
}

static bool add_label(struct settings *settings, const char *name)
{
	enum label_key key = label_key_named(name);
	settings->selection.labels |= LABEL_BIT(key);
	settings->kept_labels |= LABEL_BIT(key);
	return key != LABEL_KEY_COUNT;
}

static bool add_group(struct settings *settings, const char *name)
{
	enum label_key key = label_key_named(name);
	if (key != LABEL_KEY_COUNT)
		settings->selection.labels |= LABEL_BIT(key);
	else if (text_equal(name, "module"))
		key = GROUP_BY_MODULE;
	else
		return false;
	settings->selection.labels_unnamed_threads |= key == LABEL_THREAD;
	vec_each (earlier, &settings->group_by)
		if (*earlier == key)
			return true;
	vec_push(&settings->group_by, key);
	return true;
}

static bool add_keys(struct settings *settings, const char *list, bool (*add)(struct settings *, const char *))
{
	string_list names = {0};
	string_list_split(&names, list, ", ");
	bool ok = names.count;
	vec_each (name, &names)
		ok &= add(settings, *name);
	string_list_deinit(&names);
	return ok;
}

OPTION_HANDLER(add_labels)
{
	return add_keys(&options->settings, argument, add_label) ||
	       expected(err, "some of pid, tid, cpu, process, thread and cgroup, separated by commas");
}

OPTION_HANDLER(add_groups)
{
	return add_keys(&options->settings, argument, add_group) ||
	       expected(err, "some of pid, tid, cpu, process, thread, cgroup and module, separated by commas");
}

OPTION_HANDLER(add_constant_label)
{
	vec_push(&options->settings.added_labels, argument);
	const char *equals = strchr(argument, '=');
	return (equals && equals != argument && equals[1]) || expected(err, "KEY=VALUE, with neither empty");
}

OPTION_HANDLER(add_source_prefix)
{
	vec_push(&options->settings.source_prefixes, argument);
	return strchr(argument, '=') || expected(err, "OLD=NEW");
}

OPTION_HANDLER(set_depth)
{
	return (text_to_u64(argument, &options->settings.max_depth) && options->settings.max_depth) ||
	       expected(err, "a whole number from 1 up");
}

OPTION_HANDLER(add_weighted_input)
{
	const char *colon = strchr(argument, ':');
	AUTO_FREE char *number = xstrndup(argument, strcspn(argument, ":"));
	double weight;
	if (!colon || !colon[1] || !text_to_double(number, &weight) || weight < 1.0 / WEIGHT_ONE || weight > 1e9)
		return expected(err, "W:FILE, with a weight from 0.000001 to 1000000000");
	options_add_input(options, colon + 1, (uint64_t)llround(weight * WEIGHT_ONE));
	return true;
}

/* For what topprof-fleet reads from the options as they were given. */
OPTION_HANDLER(accept_text)
{
	return true;
}

OPTION_HANDLER(accept_property)
{
	return (strchr(argument, '=') && *argument != '=') || expected(err, "KEY=VALUE");
}

OPTION_HANDLER(set_pgo)
{
	options->settings.for_go_pgo = true;
	return text_equal(argument, "go") || expected(err, "go");
}

OPTION_HANDLER(set_listing)
{
	struct settings *settings = &options->settings;
	if (text_equal(argument, "processes"))
		settings->listing = LIST_PROCESSES;
	else if (text_equal(argument, "threads"))
		settings->listing = LIST_THREADS;
	else if (text_equal(argument, "modules"))
		settings->listing = LIST_MODULES;
	else
		return expected(err, "processes, threads or modules");
	settings->selection.tallies_processes = settings->listing == LIST_PROCESSES;
	settings->selection.tallies_threads = settings->listing == LIST_THREADS;
	return true;
}

#define FIELD(name) offsetof(struct options, name)

static const struct option_spec converter_options[] = {
	{.help = "Output"},
	{"output", 'o', "FILE", "write here; - is standard output", set_text, FIELD(settings.output)},
	{"format", 0, "NAME", "pprof (the default, gzipped), llvm, gcc, bolt, order, folded or flamegraph", set_format,
	 0},
	{"gcc-version", 0, "N", "the GCC that --format gcc is for (default: the program's)", set_gcc_version, 0},
	{"sample-type", 0, "TYPE/UNIT[=COLUMN],...", "the columns to write, in order", set_sample_types, 0},
	{"pgo", 0, "go", "write what Go's compiler needs and no more", set_pgo, 0},
	{"list", 0, "processes|threads|modules", "print a table in place of a profile", set_listing, 0},

	{.help = "Selecting samples"},
	{"event", 0, "NAME", "keep only this event", set_text, FIELD(settings.selection.event)},
	{"process", 'p', "NAME,...", "keep only these processes", add_names, FIELD(settings.selection.processes)},
	{"pid", 0, "N,...", "keep only these process ids", add_numbers, FIELD(settings.selection.pids)},
	{"tid", 0, "N,...", "keep only these thread ids", add_numbers, FIELD(settings.selection.tids)},
	{"time", 0, "START,END", "seconds from the start; either may be empty", set_time, 0},
	{"idle", 0, NULL, "keep idle samples (the default for perf)", keep_idle, 0},
	{"no-idle", 0, NULL, "leave idle samples out (the default for ETW)", drop_idle, 0},

	{.help = "Shaping stacks"},
	{"no-kernel", 0, NULL, "charge kernel time to the user frame below", set_flag, FIELD(settings.no_kernel)},
	{"raw-stacks", 0, NULL, "recover no callers, and keep Go's wrappers", set_flag, FIELD(settings.raw_stacks)},
	{"label", 0, "KEY,...", "label samples with pid, tid, cpu, process, thread or cgroup", add_labels, 0},
	{"add-label", 0, "KEY=VALUE", "put this label on every sample; repeatable", add_constant_label, 0},
	{"group-by", 0, "KEY,...", "the same keys, or module, as root frames, first key outermost", add_groups, 0},
	{"max-depth", 0, "N", "keep N physical frames from the leaf", set_depth, 0},
	{"trim", 0, "PERCENT", "drop the lightest stacks, up to this share", set_percent, FIELD(settings.trim)},

	{.help = "Merging"},
	{"normalize", 0, NULL, "give each input equal weight", set_flag, FIELD(settings.normalize)},
	{"weight", 0, "W:FILE", "an input whose values count W times; repeatable", add_weighted_input, 0},

	{.help = "Fitting to a new build"},
	{"against", 0, "BINARY", "measure how much of the profile still applies to this build", set_text,
	 FIELD(settings.against)},
	{"refit", 0, NULL, "move what no longer applies to where it now belongs", set_flag, FIELD(settings.refits)},

	{.help = "Symbols"},
	{"binary", 'b', "FILE", "an executable, library, debug file, vmlinux, PDB or APK; repeatable", add_text,
	 FIELD(settings.binaries.named)},
	{"symbol-path", 0, "PATH", "folders, archives, stores and servers, as in _NT_SYMBOL_PATH; repeatable", add_text,
	 FIELD(settings.binaries.places.symbol_paths)},
	{"symfs", 0, "DIR", "look for recorded paths under this folder", set_text,
	 FIELD(settings.binaries.places.symfs)},
	{"kallsyms", 0, "FILE", "the recorded kernel's symbols", set_text, FIELD(settings.binaries.kallsyms)},
	{"source-prefix", 0, "OLD=NEW", "rewrite source paths; repeatable", add_source_prefix, 0},
	{"no-symbolize", 0, NULL, "keep addresses and build ids, to symbolize elsewhere", set_flag,
	 FIELD(settings.symbolize.host_names_only)},
	{"no-demangle", 0, NULL, "keep the linker's names", set_flag, FIELD(settings.symbolize.no_demangle)},

	{.help = "Report and gates (a failed gate is exit status 3)"},
	{"report", 0, "FILE", "write a JSON report, also on failure", set_text, FIELD(settings.report)},
	{"min-samples", 0, "N", "require this many samples", set_count, FIELD(settings.min_samples)},
	{"min-symbolized", 0, "PERCENT", "require a source line for this share of samples", set_percent,
	 FIELD(settings.min_symbolized)},
	{"min-fit", 0, "PERCENT", "require this share to apply to the build of --against", set_min_fit,
	 FIELD(settings.min_fit)},
	{"strict", 0, NULL, "refuse damaged input and mismatched or unverified binaries", set_flag,
	 FIELD(settings.strict)},

	{.help = "General"},
	{"jobs", 0, "N", "threads to use (default: all cores)", set_jobs, 0},
	{"quiet", 'q', NULL, "print only errors", set_flag, FIELD(quiet)},
	{"verbose", 'v', NULL, "also list modules, the hottest functions and each stage's time", set_flag,
	 FIELD(verbose)},
	{"help", 'h', NULL, "show this help", set_flag, FIELD(show_help)},
	{"version", 0, NULL, "show the version and optional features", set_flag, FIELD(show_version)},
	{0},
};

/* An entry with only a name is the converters' option. One with neither name nor help ends the table. */
static const struct option_spec diff_options[] = {
	{.help = "Output"},
	{.name = "output"},
	{"format", 0, "text|markdown|flamegraph|pprof", "text by default; pprof is NEW minus BASE", set_diff_format, 0},
	{"normalize", 0, NULL, "for pprof, scale BASE to NEW's totals", set_flag, FIELD(settings.diff.scales_base)},
	{"sample-type", 0, "TYPE/UNIT[=COLUMN]", "the column to compare", set_sample_types, 0},
	{"pgo", 0, "go", "compare only what Go's compiler reads", set_pgo, 0},

	{.help = "Selecting samples"},
	{.name = "event"},
	{.name = "process"},
	{.name = "pid"},
	{.name = "tid"},
	{.name = "time"},
	{.name = "idle"},
	{.name = "no-idle"},

	{.help = "Shaping stacks"},
	{.name = "no-kernel"},
	{.name = "raw-stacks"},
	{.name = "label"},
	{.name = "group-by"},
	{.name = "max-depth"},
	{.name = "trim"},

	{.help = "Symbols"},
	{.name = "binary"},
	{.name = "symbol-path"},
	{.name = "symfs"},
	{.name = "kallsyms"},
	{.name = "source-prefix"},
	{.name = "no-demangle"},

	{.help = "Report and gates (a failed gate is exit status 3)"},
	{.name = "report"},
	{"min-overlap", 0, "PERCENT", "require this overlap of functions, or with --pgo go of calls", set_percent,
	 FIELD(settings.diff.min_overlap)},
	{"max-growth", 0, "PERCENT", "let no self share grow by more points beyond noise", set_percent,
	 FIELD(settings.diff.max_growth)},
	{.name = "min-samples"},
	{.name = "min-symbolized"},
	{.name = "strict"},

	{.help = "General"},
	{.name = "jobs"},
	{.name = "quiet"},
	{.name = "help"},
	{.name = "version"},
	{0},
};

/* These come before all of the converters' options. */
static const struct option_spec fleet_options[] = {
	{.help = "Spark"},
	{"master", 0, "URL", "the cluster, as for spark-submit (default: all local cores)", accept_text, 0},
	{"conf", 0, "KEY=VALUE", "a property of Spark; repeatable", accept_property, 0},
	{"min-inputs", 0, "PERCENT", "require this share of the inputs to succeed", set_percent, FIELD(min_inputs)},
};

static const struct option_spec *fleet_table(void)
{
	static struct option_spec table[ARRAY_SIZE(fleet_options) + ARRAY_SIZE(converter_options)];
	memcpy(table, fleet_options, sizeof fleet_options);
	memcpy(table + ARRAY_SIZE(fleet_options), converter_options, sizeof converter_options);
	return table;
}

const struct option_spec *option_table_of(const struct command *command)
{
	static struct option_spec table[ARRAY_SIZE(diff_options)];
	if (command->runs_on_spark)
		return fleet_table();
	if (!command->compares)
		return converter_options;
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		table[i] = diff_options[i];
		for (const struct option_spec *shared = converter_options; shared->help; shared++)
			if (!table[i].help && table[i].name && shared->name && text_equal(shared->name, table[i].name))
				table[i] = *shared;
	}
	return table;
}
