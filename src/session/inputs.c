#include "session/inputs.h"

#include <inttypes.h>

#include "base/os/parallel.h"
#include "collect/profile_selection.h"
#include "pgo/go.h"
#include "profile/columns.h"
#include "profile/event_name.h"
#include "profile/merge.h"
#include "profile/samples.h"
#include "readers/reader.h"
#include "readers/redirection.h"
#include "session/accounts.h"
#include "session/input_list.h"
#include "session/stage_check.h"
#include "session/text_inputs.h"
#include "symbolize/demangle.h"
#include "transform/columns.h"
#include "unwind/unwinder.h"

static struct source *open_input(const struct settings *settings, const char *path, struct error *err)
{
	if (text_equal(path, "-") && settings->stdin_is_terminal) {
		error_set(err, ERR_USAGE, "standard input is a terminal; name a file, or pipe one in");
		return NULL;
	}
	AUTO_FREE char *entry = file_status_of(path).kind == FILE_DIRECTORY ? reader_folder_entry(path) : NULL;
	struct source *source = source_open(entry ? entry : path, err);
	if (!source && err->kind == ERR_NOT_FOUND && text_equal(path, "perf.data"))
		error_set(err, ERR_NOT_FOUND,
			  "perf.data: No such file or directory; record one with `perf record -g COMMAND`");
	return source;
}

/* As pprof does, takes the first --binary for a program that the profile does not name. */
static void name_nameless_program(struct profile *profile, const text_vec *binaries)
{
	if (!binaries->count)
		return;
	if (!profile->modules.count) {
		uint32_t module = profile_add_module(
			profile, &(struct module){.is_program = true, .range.end_offset = UINT64_MAX});
		vec_each (location, &profile->locations)
			if (!location->lines && location->offset)
				location->module = module;
	}
	vec_each (module, &profile->modules)
		if (module->is_program && !module->path && !module->build_id)
			module->path = profile_intern(profile, binaries->items[0]);
}

static bool select_go_columns(struct profile *profile, uint64_t *dropped, struct error *err)
{
	for (const char *const *list = pgo_go_column_lists; *list; list++)
		if (transform_select_columns(profile, *list, dropped, err))
			return true;
	AUTO_FREE char *columns = profile_describe_columns(profile);
	return error_set(err, ERR_NOT_FOUND,
			 "--pgo go needs CPU samples, but this has %s; record with `perf record -g`", columns);
}

static bool prepare_profile(struct session *session, struct loaded_profile *loaded, const struct reader *reader,
			    struct profile *profile, struct error *err)
{
	const struct settings *settings = session->settings;
	bool had_period_type = profile->period_type.type;
	if (!text_input_check(settings, reader, profile, &session->warnings, err))
		return false;
	if (settings->sample_types &&
	    !transform_select_columns(profile, settings->sample_types, &loaded->tally.filtered, err))
		return false;
	if (settings->for_go_pgo && !settings->sample_types &&
	    !select_go_columns(profile, &loaded->tally.filtered, err))
		return false;
	if (!reader->reads_recordings) {
		loaded->has_profile_input = true;
		loaded->tally.filtered += settings->sample_types || settings->for_go_pgo ? profile_recount(profile) : 0;
		name_nameless_program(profile, &settings->binaries.named);
		binaries_split_zip_modules(session->binaries, profile);
	}
	const char *event = profile_text(profile, profile->period_type.type);
	if (*event && !event_name_is_cpu_time(event) && (reader->reads_recordings || !had_period_type))
		warning_add(&session->warnings,
			    "the samples are of %s, which is not CPU time; for that, record cycles or cpu-clock",
			    event);
	return after_stage("selecting columns", profile, err);
}

bool inputs_add_profile(struct session *session, struct loaded_profile *loaded, struct profile *profile,
			uint64_t weight, struct error *err)
{
	profile->jobs = session->settings->jobs;
	if (loaded->has_many_inputs)
		profile_join_changed_samples(profile);
	if (loaded->has_many_inputs && settings_weigh_by_time(session->settings)) {
		if (!session->settings->sample_types)
			rates_add_time_column(profile);
		rates_add_input(&loaded->rates, profile);
	}
	if (session->settings->normalize)
		normalizer_scale_input(&loaded->normalizer, profile, weight);
	else if (weight != 1)
		transform_multiply(profile, weight);
	if (!loaded->profile) {
		loaded->profile = profile;
		return true;
	}
	bool ok = profile_merge(loaded->profile, profile, &loaded->tally.filtered, &session->warnings, err) ||
		  error_prefix(err, "cannot merge with %s%s", loaded->inputs.items[0].path,
			       loaded->inputs.count > 2 ? " and the inputs after it" : "");
	profile_destroy(profile);
	return ok;
}

/* A profile may be rewritten in place, but a recording holds more than any profile made from it. */
static bool check_not_overwritten(const struct settings *settings, const struct reader *reader, const char *path,
				  struct error *err)
{
	bool is_output = reader->reads_recordings && settings->output && files_are_same(path, settings->output);
	return !is_output || error_set(err, ERR_USAGE, "%s is an input, and would be overwritten", path);
}

/* What all the inputs of one profile are read with. */
struct input_reading {
	struct session *session;
	struct loaded_profile *loaded;
	struct unwinder *unwinder;
};

/* An input between being read and being merged. */
struct pending_input {
	const struct input_file *file;
	bool is_loaded, was_redirected, ok;
	const char *why_skipped;     /* although it could be read; or NULL */
	const struct reader *reader; /* NULL if it could not be opened or recognised */
	struct read_result result;
	struct warnings warnings;
	struct error error;
};

static char *find_jit_file(const void *binaries, const char *recorded, const char *beside)
{
	return binaries_find_jit_file(binaries, recorded, beside);
}

static const char *place_mapping(const void *binaries, const char *path, uint64_t offset, uint64_t size,
				 uint64_t *start)
{
	return binaries_place_mapping(binaries, path, offset, size, start);
}

static bool read_source(const struct input_reading *reading, struct source *source, struct pending_input *input)
{
	const struct session *session = reading->session;
	VEC(struct source *) companions = {0};
	bool ok = check_not_overwritten(session->settings, input->reader,
					input->file->archive ? input->file->archive : input->file->path, &input->error);
	vec_each (path, &input->file->companions) {
		struct source *companion =
			ok && check_not_overwritten(session->settings, input->reader, *path, &input->error)
				? source_open(*path, &input->error)
				: NULL;
		vec_push(&companions, companion);
		ok = companion;
	}
	struct read_request request = {
		.selection = &session->settings->selection,
		.unwinder = reading->unwinder,
		.companions = companions.items,
		.companion_count = companions.count,
		.find_jit_file = find_jit_file,
		.place_mapping = place_mapping,
		.find_context = session->binaries,
		.symfs = session->settings->binaries.places.symfs,
		.demangle = session->settings->symbolize.no_demangle ? NULL : demangle,
		.jobs = session->settings->jobs,
		.is_from_folder = input->file->is_from_folder,
		.warnings = &input->warnings,
		.progress = reading->loaded->has_many_inputs ? NULL : session->progress.advance,
		.progress_context = session->progress.context,
	};
	ok = ok && input->reader->read(source, &request, &input->result, &input->error) &&
	     after_stage("reading", input->result.profile, &input->error);
	vec_each (companion, &companions)
		source_close(*companion);
	vec_free(&companions);
	return ok;
}

/* Ahead of its turn, takes only a small profile: a recording keeps all cores busy by itself, and may be huge. */
static void load_input(const struct input_reading *reading, struct pending_input *input, bool is_ahead)
{
	enum { MAX_SIZE_AHEAD = 4 << 20 };
	const char *path = input->file->path;
	struct file_status status = file_status_of(path);
	if (is_ahead && (text_equal(path, "-") || status.kind != FILE_REGULAR || status.size > MAX_SIZE_AHEAD))
		return;
	struct source *opened = input->file->source;
	struct source *source = opened ? opened : open_input(reading->session->settings, path, &input->error);
	input->reader = source ? reader_for(source, &input->error) : NULL;
	input->was_redirected = source && !input->reader && redirection_has_damaged(source_head(source));
	input->is_loaded = !is_ahead || !input->reader || !input->reader->reads_recordings;
	if (input->reader && input->reader->text_name)
		input->why_skipped = input->file->why_skip_text;
	input->ok = input->is_loaded && input->reader && !input->why_skipped && read_source(reading, source, input);
	if (!opened)
		source_close(source);
}

/* Returns its index in `loaded->inputs`. */
static uint32_t list_input(struct loaded_profile *loaded, const struct pending_input *input)
{
	uint32_t index = (uint32_t)loaded->inputs.count;
	struct input_outcome outcome = {.path = xstrdup(input->file->path),
					.format = input->reader ? input->reader->name : NULL,
					.damaged = input->result.damaged || input->file->is_damaged};
	vec_push(&loaded->inputs, outcome);
	outcome.is_companion = true;
	vec_each (companion, &input->file->companions) {
		outcome.path = xstrdup(*companion);
		vec_push(&loaded->inputs, outcome);
	}
	return index;
}

static bool merge_input(const struct input_reading *reading, struct pending_input *input, struct error *err)
{
	struct session *session = reading->session;
	struct loaded_profile *loaded = reading->loaded;
	const char *path = input->file->path;
	if (!input->is_loaded)
		load_input(reading, input, false);
	if (input->why_skipped) {
		skip_file(&loaded->skipped, &session->warnings, path, input->why_skipped);
		return true;
	}
	bool is_foreign =
		!input->ok && (!input->reader || input->result.is_foreign) && input->error.kind == ERR_UNSUPPORTED;
	if (is_foreign && input->file->is_from_folder) {
		skip_file(&loaded->skipped, &session->warnings, path,
			  input->was_redirected ? REDIRECTION_DAMAGE " (use `-o FILE`)" : "no recording or profile");
		return true;
	}
	uint32_t index = list_input(loaded, input);
	warnings_add_all(&session->warnings, &input->warnings);
	tally_add(&loaded->tally, &input->result.tally);
	if (!input->ok || !input->reader) {
		*err = input->error;
		return false;
	}
	struct profile *profile = input->result.profile;
	if (prepare_profile(session, loaded, input->reader, profile, err)) {
		input->result.profile = NULL;
		accounts_open_input(session->settings, loaded, index, profile);
		if (inputs_add_profile(session, loaded, profile, input->file->weight, err))
			return true;
	}
	return error_prefix(err, "%s", text_equal(path, "-") ? "standard input" : path);
}

/* One thread merges a wave of inputs, in order, while the others load the next. */
struct input_waves {
	const struct input_reading *reading;
	VEC(struct pending_input) merging, loading;
	bool ok;
	struct error *err;
};

static void work_on_waves(void *context, size_t task, unsigned worker)
{
	struct input_waves *waves = context;
	(void)worker;
	if (task) {
		load_input(waves->reading, &waves->loading.items[task - 1], true);
		return;
	}
	vec_each (input, &waves->merging) {
		waves->ok = waves->ok && merge_input(waves->reading, input, waves->err);
		profile_destroy(input->result.profile);
		tally_deinit(&input->result.tally);
		warnings_deinit(&input->warnings);
	}
}

static bool read_in_waves(const struct input_reading *reading, const struct input_list *list, struct error *err)
{
	enum { WAVE_SIZE = 16 };
	struct session *session = reading->session;
	struct loaded_profile *loaded = reading->loaded;
	struct input_waves waves = {.reading = reading, .ok = true, .err = err};
	size_t next = 0;
	do {
		waves.merging.count = 0;
		vec_append(&waves.merging, waves.loading.items, waves.loading.count);
		for (waves.loading.count = 0; waves.ok && next < list->files.count && waves.loading.count < WAVE_SIZE;
		     next++)
			vec_push(&waves.loading, (struct pending_input){.file = &list->files.items[next]});
		parallel_for(session->settings->jobs, 1 + waves.loading.count, work_on_waves, &waves);
		if (loaded->has_many_inputs)
			session->progress.advance(session->progress.context, loaded->inputs.count, list->files.count);
	} while (waves.loading.count);
	vec_free(&waves.merging);
	vec_free(&waves.loading);
	return waves.ok;
}

static struct unwinder_settings unwinder_settings_of(const struct settings *settings)
{
	return (struct unwinder_settings){!settings->raw_stacks, settings->jobs,
					  .demangle = settings->symbolize.no_demangle ? NULL : demangle};
}

struct unwinder *inputs_create_unwinder(struct session *session)
{
	return unwinder_create(session->binaries, unwinder_settings_of(session->settings), &session->warnings);
}

static bool read_with(const struct input_reading *reading, const struct input_list *list, struct error *err)
{
	bool ok = read_in_waves(reading, list, err);
	reading->loaded->tally.stacks.longest_cut_dump = reading->unwinder->longest_cut_dump;
	reading->loaded->tally.stacks.has_explained_loss = reading->unwinder->has_blamed_frame_pointers;
	return ok;
}

bool inputs_read_file(struct session *session, struct unwinder *unwinder, struct input_file *file,
		      struct loaded_profile *loaded, struct error *err)
{
	struct input_list list = {.files = {.items = file, .count = 1}};
	return read_with(&(struct input_reading){session, loaded, unwinder}, &list, err);
}

static bool read_list(struct session *session, const struct input_list *list, struct loaded_profile *loaded,
		      struct error *err)
{
	vec_each (file, &list->files) {
		AUTO_FREE char *folder = path_directory(file->path);
		binaries_add_input_folder(session->binaries, folder);
	}
	struct unwinder_settings unwinding = unwinder_settings_of(session->settings);
	const struct settings *settings = session->settings;
	unwinding.reads_ahead = settings->jobs > 1 && !settings->symbolize.host_names_only && !settings->listing;
	unwinding.reads_kernel_ahead = !settings->no_kernel && !settings->for_go_pgo && !settings->binaries.kallsyms;
	unwinding.times = loaded->has_many_inputs ? NULL : &session->times;
	struct input_reading reading = {session, loaded,
					unwinder_create(session->binaries, unwinding, &session->warnings)};
	bool ok = read_with(&reading, list, err);
	unwinder_destroy(reading.unwinder);
	binaries_end_unwinding(session->binaries);
	text_inputs_warn_of_repeats(loaded, &session->warnings);
	return ok;
}

bool inputs_read(struct session *session, const input_spec_vec *inputs, struct loaded_profile *loaded,
		 struct error *err)
{
	struct input_list list = {0};
	bool ok = session_open_binaries(session, err) &&
		  input_list_build(&list, inputs, session->settings, binaries_archives(session->binaries),
				   &loaded->skipped, &session->warnings, err);
	text_inputs_choose(session->settings, &list);
	loaded->has_many_inputs = list.files.count > 1;
	uint64_t sum_of_weights = 0;
	vec_each (file, &list.files)
		sum_of_weights = add_saturating(sum_of_weights, file->weight);
	normalizer_init(&loaded->normalizer, sum_of_weights);
	if (list.weight_scale > 1 && !session->settings->normalize)
		warning_add(&session->warnings,
			    "all values are %" PRIu64 " times as large, so that every weight is a whole number",
			    list.weight_scale);
	ok = ok && read_list(session, &list, loaded, err);
	if (ok && !loaded->profile)
		ok = error_set(err, ERR_NOT_FOUND, "%s holds no recording or profile",
			       text_equal(inputs->items[0].path, "-") ? "standard input" : inputs->items[0].path);
	input_list_deinit(&list);
	return ok && after_stage("merging", loaded->profile, err);
}
