#include "session/advice.h"

#include <inttypes.h>

#include "base/os/parallel.h"
#include "collect/anonymous.h"
#include "profile/labels.h"
#include "profile/samples.h"

enum symptom { UNNAMED, ANONYMOUS, UNMAPPED, NO_CALLER, NO_STACK, SYMPTOM_COUNT };

static const char *const symptom_texts[] = {
	[UNNAMED] = "have no function name", [ANONYMOUS] = "are in anonymous code, such as a JIT compiler's",
	[UNMAPPED] = "lie in no mapping",    [NO_CALLER] = "lack their caller",
	[NO_STACK] = "have no stack",
};

enum circumstance {
	FROM_PERF = 1 << 0,
	FROM_ETW = 1 << 1,
	LOST_RECORDS = 1 << 2,
	STACKS_NOT_ASKED_FOR = 1 << 3,
	SOME_STACKS = 1 << 4,
	STACK_DUMPS = 1 << 5,
	SOME_JIT_NAMES = 1 << 6,
	ONLY_TEXT = 1 << 7,
	/* These are of the module with the most unnamed samples. */
	MODULE_HAS_WARNING = 1 << 8,
	MODULE_HAS_DEBUG_INFO = 1 << 9,
	MODULE_IS_KERNEL = 1 << 10,
};

/* A symptom gets the first of its rows whose circumstances all hold. tests/e2e/test_advice.py has a case for each. */
static const struct remedy {
	enum symptom symptom;
	unsigned circumstances;
	const char *text;
} remedies[] = {
	{UNNAMED, ONLY_TEXT, "text keeps only the names that it was printed with, so convert the recording"},
	{UNNAMED, MODULE_HAS_WARNING, "the warning about that module says what to do"},
	{UNNAMED, MODULE_HAS_DEBUG_INFO,
	 "even its debug information leaves that code out; in assembly, mark each function and its size"},
	{UNNAMED, MODULE_IS_KERNEL, "its symbols do not cover that code, so name its debug file with --binary"},
	{UNNAMED, 0, "its symbols do not cover that code, so name an unstripped copy or its debug file with --binary"},
	{ANONYMOUS, SOME_JIT_NAMES,
	 "the perf map or jitdump does not cover that code, so have the runtime write it until the recording ends"},
	{ANONYMOUS, FROM_PERF,
	 "they need the runtime's perf map: run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, node "
	 "with --perf-basic-prof, or Python with -X perf"},
	{ANONYMOUS, 0, "only the recording can name them, so convert it where the runtime's perf map is"},
	{UNMAPPED, FROM_PERF | LOST_RECORDS,
	 "the lost records probably described that code, so record with a larger -m"},
	{UNMAPPED, FROM_ETW | LOST_RECORDS,
	 "the lost events probably described that code, so record with more buffers"},
	{UNMAPPED, FROM_PERF,
	 "perf was not told what code lay there; it needs the right to read /proc/PID/maps of running processes, and "
	 "the addresses in /proc/kallsyms"},
	{UNMAPPED, FROM_ETW,
	 "the trace names no image or method there; JIT code needs its runtime's events, as from `wpr -start DotNET`"},
	{UNMAPPED, ONLY_TEXT, "the text names neither their function nor their module, so convert the recording"},
	{UNMAPPED, 0, "the input does not say what code lay there, so make it again with its list of mappings"},
	{NO_CALLER, FROM_ETW,
	 "32-bit stacks follow frame pointers, so build with /Oy- or -fno-omit-frame-pointer, or for x64"},
	{NO_CALLER, 0, "the recorded call chain skips it, so record with `--call-graph dwarf`"},
	{NO_STACK, STACKS_NOT_ASKED_FOR, "record with `perf record -g`"},
	{NO_STACK, STACK_DUMPS,
	 "their dumps could not be unwound, which takes the recorded binaries and their call-frame information"},
	{NO_STACK, FROM_PERF, "their code has no frame pointers, so record with `--call-graph dwarf`"},
	{NO_STACK, FROM_ETW | SOME_STACKS,
	 "Windows could not walk them, or the trace was cut or filtered; keep the whole trace, with enough buffers"},
	{NO_STACK, FROM_ETW, "record with `wpr -start CPU`, or give xperf `-stackwalk Profile`"},
	{NO_STACK, SOME_STACKS,
	 "the recorder could not walk theirs; perf needs frame pointers, or `--call-graph dwarf`"},
	{NO_STACK, 0, "the input holds none for them, so record again with call stacks"},
};

/* The samples with each symptom come first, and the unnamed ones of each module last. */
enum counter { SAMPLES = SYMPTOM_COUNT, STACKS_WITH_JIT_NAMES, STACKS_WITH_CALLERS, FIRST_MODULE };

struct diagnosis {
	const uint64_t *counters;
	unsigned circumstances;
};

struct examination {
	const struct profile *profile;
	const bool *is_program; /* or NULL for all */
	bool skips_kernel;      /* its names were not looked for */
	bool *is_named;         /* for each location */
	bool *skips_caller;     /* for each set of labels */
};

static bool passes_through(const struct profile *profile, const struct sample *sample, const bool *is_program)
{
	for (uint32_t i = 0; i < sample->depth; i++) {
		uint32_t module = profile->locations.items[sample->frames[i]].module;
		if (module != NO_ID && is_program[module])
			return true;
	}
	return false;
}

static void find_named(void *context, size_t first, size_t end, unsigned worker)
{
	const struct examination *e = context;
	(void)worker;
	for (size_t i = first; i < end; i++) {
		size_t count;
		const struct line *line = profile_lines(e->profile, &e->profile->locations.items[i], &count);
		const struct module *module = profile_module_of(e->profile, (uint32_t)i);
		e->is_named[i] = (count && e->profile->functions.items[line->function].name) ||
				 (e->skips_kernel && module && module->in_kernel);
	}
}

static enum symptom symptom_of_unnamed(const struct profile *profile, const struct module *module)
{
	if (!module || text_equal(profile_text(profile, module->path), UNKNOWN_MODULE_NAME))
		return UNMAPPED;
	bool is_anonymous = is_anonymous_memory(module->kind, profile_text(profile, module->path));
	return is_anonymous && !module->in_kernel ? ANONYMOUS : UNNAMED;
}

static void examine_sample(const struct examination *e, const struct sample *sample, uint64_t *counters)
{
	const struct profile *profile = e->profile;
	counters[SAMPLES] += sample->count;
	if (!sample->depth) {
		counters[NO_STACK] += sample->count;
		return;
	}
	uint32_t leaf = sample->frames[0];
	const struct module *module = profile_module_of(profile, leaf);
	if (!e->is_named[leaf]) {
		enum symptom symptom = symptom_of_unnamed(profile, module);
		counters[symptom] += sample->count;
		if (symptom == UNNAMED)
			counters[FIRST_MODULE + profile->locations.items[leaf].module] += sample->count;
	} else if (module && module->kind == MODULE_MEMORY && !module->in_kernel) {
		counters[STACKS_WITH_JIT_NAMES]++;
	}
	/* A frame that we made up, such as [kernel], stands for a whole stack. */
	bool is_made_up = !module && e->is_named[leaf];
	if (sample->depth == 1 && !is_made_up)
		counters[NO_STACK] += sample->count;
	else if (e->skips_caller[sample->labels])
		counters[NO_CALLER] += sample->count;
	counters[STACKS_WITH_CALLERS] += sample->depth > 1;
}

static void examine_samples(const void *context, size_t first, size_t end, uint64_t *counters)
{
	const struct examination *e = context;
	for (const struct sample *sample = e->profile->samples.items + first; first < end; first++, sample++) {
		profile_prefetch_frames(e->profile, sample);
		if (!e->is_program || passes_through(e->profile, sample, e->is_program))
			examine_sample(e, sample, counters);
	}
}

/* Returns the counters, for the caller to free. */
static uint64_t *examine(const struct profile *profile, const bool *is_program, bool skips_kernel)
{
	AUTO_FREE bool *is_named = xcalloc(profile->locations.count, sizeof *is_named);
	AUTO_FREE bool *skips_caller = xcalloc(profile->label_sets.entries.count, sizeof *skips_caller);
	for (uint32_t set = 0; set < profile->label_sets.entries.count; set++)
		skips_caller[set] = labels_say_caller_is_skipped(profile, set);
	struct examination e = {profile, is_program, skips_kernel, is_named, skips_caller};
	parallel_for_ranges(profile->jobs, profile->locations.count, find_named, &e);
	return parallel_count(profile->jobs, profile->samples.count, FIRST_MODULE + profile->modules.count,
			      examine_samples, &e);
}

static unsigned circumstances_of_recording(const struct loaded_profile *loaded)
{
	const struct tally *tally = &loaded->tally;
	unsigned found = tally->lost ? LOST_RECORDS : 0;
	found |= tally->stacks.were_omitted ? STACKS_NOT_ASKED_FOR : 0;
	found |= tally->stacks.dump_size ? STACK_DUMPS : 0;
	found |= ONLY_TEXT;
	vec_each (input, &loaded->inputs) {
		if (!input->format ||
		    !(text_equal(input->format, "perf-script") || text_equal(input->format, "folded")))
			found &= ~(unsigned)ONLY_TEXT;
		found |= input->format && text_equal(input->format, "perf") ? FROM_PERF : 0;
		found |= input->format && text_equal(input->format, "etl") ? FROM_ETW : 0;
	}
	return found;
}

/* Or NULL. */
static const struct module *most_unnamed(const struct diagnosis *d, const struct profile *profile)
{
	const struct module *worst = NULL;
	uint64_t most = 0;
	for (size_t i = 0; i < profile->modules.count; i++) {
		if (d->counters[FIRST_MODULE + i] > most) {
			most = d->counters[FIRST_MODULE + i];
			worst = &profile->modules.items[i];
		}
	}
	return worst;
}

static unsigned circumstances_of_module(const struct module *module)
{
	const char *symbols = module->outcome.symbols ? module->outcome.symbols : "";
	bool has_debug_info = text_equal(symbols, "dwarf") || text_equal(symbols, "pdb");
	return (module->outcome.problem ? MODULE_HAS_WARNING : 0U) | (has_debug_info ? MODULE_HAS_DEBUG_INFO : 0U) |
	       (module->in_kernel ? MODULE_IS_KERNEL : 0U);
}

static void warn(struct warnings *warnings, const struct diagnosis *d, enum symptom symptom, const char *place)
{
	uint64_t count = d->counters[symptom];
	double share = count ? (double)count / (double)d->counters[SAMPLES] : 0;
	for (size_t i = 0; share >= 0.1 && i < ARRAY_SIZE(remedies); i++) {
		const struct remedy *row = &remedies[i];
		if (row->symptom == symptom && !(row->circumstances & ~d->circumstances)) {
			warning_add(warnings, "%u%% of the samples %s%s%s; %s", (unsigned)(100 * share),
				    symptom_texts[symptom], place ? ", most in " : "", place ? place : "", row->text);
			return;
		}
	}
}

/* Even a few are worth a word, since they are the deep ones. */
static void warn_of_cut_stacks(struct warnings *warnings, const struct tally *tally)
{
	enum { LARGEST_DUMP = 65528, NEARLY_LARGEST = 60000, USUAL_DUMP = 8192, GROWTH = 4 };
	uint64_t cut = tally->unwound[UNWIND_DUMP_ENDED];
	size_t size = tally->stacks.longest_cut_dump;
	if (!cut)
		return;
	AUTO_FREE char *stacks = text_format("%" PRIu64 " stack%s cut", cut, cut == 1 ? " was" : "s were");
	if (!size || size < tally->stacks.dump_size)
		warning_add(warnings, "%s short, as the kernel could copy %s of the stack at that moment", stacks,
			    size ? "only part" : "none");
	else if (size >= NEARLY_LARGEST)
		warning_add(
			warnings,
			"%s where the dump of %zu bytes ended; for the outer frames, dumps cannot be larger, so build "
			"with frame pointers and record with -g",
			stacks, size);
	else
		warning_add(warnings,
			    "%s where the dump of %zu bytes ended; for the outer frames, record with `--call-graph "
			    "dwarf,%zu`",
			    stacks, size, MIN(MAX(size * GROWTH, USUAL_DUMP), LARGEST_DUMP));
}

static void warn_of_deep_stacks(struct warnings *warnings, const struct tally *tally, uint64_t samples)
{
	if (tally->too_deep)
		warning_add(warnings, "%" PRIu64 " stack%s deeper than the limit of %d frames, and lost the outer ones",
			    tally->too_deep, tally->too_deep == 1 ? " was" : "s were", MAX_STACK_DEPTH);
	/* In code without frame pointers, a few walks go round in circles. */
	if (tally->cut_by_recorder > samples / 100)
		warning_add(warnings,
			    "%" PRIu64 " stack%s reached the kernel's depth limit, and may lack outer frames; raise "
			    "kernel.perf_event_max_stack, and record with `--call-graph fp,DEPTH`",
			    tally->cut_by_recorder, plural(tally->cut_by_recorder));
}

void advice_add(struct warnings *warnings, const struct settings *settings, const struct loaded_profile *loaded,
		const bool *is_program)
{
	const struct profile *profile = loaded->profile;
	AUTO_FREE uint64_t *counters = examine(profile, is_program, settings->for_go_pgo);
	struct diagnosis d = {counters, circumstances_of_recording(loaded)};
	d.circumstances |= counters[STACKS_WITH_JIT_NAMES] ? SOME_JIT_NAMES : 0;
	d.circumstances |= counters[STACKS_WITH_CALLERS] ? SOME_STACKS : 0;
	const struct module *worst = most_unnamed(&d, profile);
	if (worst && !settings->symbolize.host_names_only) {
		d.circumstances |= circumstances_of_module(worst);
		warn(warnings, &d, UNNAMED, profile_text(profile, worst->path));
	}
	warn(warnings, &d, ANONYMOUS, NULL);
	warn(warnings, &d, UNMAPPED, NULL);
	/* Branch records give a compiler the calls. */
	if (!profile->branch_counts.list.count && !loaded->tally.stacks.has_explained_loss) {
		warn(warnings, &d, NO_CALLER, NULL);
		warn(warnings, &d, NO_STACK, NULL);
	}
	warn_of_cut_stacks(warnings, &loaded->tally);
	warn_of_deep_stacks(warnings, &loaded->tally, counters[SAMPLES]);
}
