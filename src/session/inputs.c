#include "session/inputs.h"

#include <inttypes.h>

#include "collect/profile_selection.h"
#include "pgo/go.h"
#include "profile/columns.h"
#include "profile/event_name.h"
#include "profile/merge.h"
#include "profile/samples.h"
#include "session/accounts.h"
#include "session/input_list.h"
#include "session/input_schedule.h"
#include "session/stage_check.h"
#include "session/text_inputs.h"
#include "transform/columns.h"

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

static bool merge_input(struct session *session, struct loaded_profile *loaded, struct pending_input *input,
			struct error *err)
{
	const char *path = input->file->path;
	if (input->why_skipped) {
		skip_file(&loaded->skipped, &session->warnings, path, input->why_skipped);
		return true;
	}
	bool is_foreign =
		!input->ok && (!input->reader || input->result.is_foreign) && input->error.kind == ERR_UNSUPPORTED;
	if (is_foreign && input->file->is_from_folder) {
		skip_file(&loaded->skipped, &session->warnings, path,
			  input->was_redirected ? SKIP_REDIRECTED : SKIP_UNKNOWN_FORMAT);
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

bool inputs_read_file(struct session *session, const struct input_file *file, struct loaded_profile *loaded,
		      struct error *err)
{
	struct pending_input input = {file, .jobs = session->settings->jobs};
	pending_input_read(&input, session);
	bool ok = merge_input(session, loaded, &input, err);
	pending_input_deinit(&input);
	return ok;
}

static bool read_list(struct session *session, const struct input_list *list, struct loaded_profile *loaded,
		      struct error *err)
{
	vec_each (file, &list->files) {
		AUTO_FREE char *folder = path_directory(file->path);
		binaries_add_input_folder(session->binaries, folder);
	}
	bool ok = input_schedule_run(session, list, merge_input, loaded, err);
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
