#include "session/load.h"

#include <inttypes.h>

#include "pgo/go.h"
#include "pgo/go_frames.h"
#include "profile/canonical.h"
#include "profile/samples.h"
#include "session/advice.h"
#include "session/archive_names.h"
#include "session/inputs.h"
#include "session/stage_check.h"
#include "session/symbol_warnings.h"
#include "session/unused_options.h"
#include "transform/builds.h"
#include "transform/go_wrappers.h"
#include "transform/labels.h"
#include "transform/source_paths.h"
#include "transform/stacks.h"

static void limit_depth(struct session *session, struct loaded_profile *loaded)
{
	const struct settings *settings = session->settings;
	if (settings->max_depth)
		transform_max_depth(loaded->profile, settings->max_depth, &loaded->trimming);
}

static void group_by_labels(struct session *session, struct loaded_profile *loaded)
{
	const struct settings *settings = session->settings;
	/* Labels that came in a profile stay; those collected only to group by go. */
	const struct selection *selection = &settings->selection;
	unsigned collected = selection->labels | (selection->labels_unnamed_threads ? LABEL_BIT(LABEL_TID) : 0);
	unsigned unwanted = loaded->has_profile_input ? 0 : collected & ~settings->kept_labels;
	if (settings->group_by.count)
		transform_group_by(loaded->profile, settings->group_by.items, settings->group_by.count, unwanted);
}

static void add_labels(struct session *session, struct loaded_profile *loaded)
{
	if (session->settings->added_labels.count)
		transform_add_labels(loaded->profile, &session->settings->added_labels);
}

static void rewrite_source_paths(struct session *session, struct loaded_profile *loaded)
{
	transform_source_paths(loaded->profile, &session->settings->source_prefixes);
}

static void join_builds(struct session *session, struct loaded_profile *loaded)
{
	if (session->settings->writer->describes_one_program && !session->settings->listing)
		transform_join_builds(loaded->profile);
}

static void make_canonical(struct session *session, struct loaded_profile *loaded)
{
	const struct settings *settings = session->settings;
	if (loaded->has_many_inputs || settings->for_go_pgo || settings->trim > 0)
		loaded->profile = profile_make_canonical(loaded->profile);
}

static void weigh_by_time(struct session *session, struct loaded_profile *loaded)
{
	if (settings_weigh_by_time(session->settings))
		rates_equalize(&loaded->rates, loaded->profile, &session->warnings);
}

static void finish_normalizing(struct session *session, struct loaded_profile *loaded)
{
	const struct settings *settings = session->settings;
	if (settings->normalize)
		normalizer_finish(&loaded->normalizer, loaded->profile);
}

static void trim(struct session *session, struct loaded_profile *loaded)
{
	const struct settings *settings = session->settings;
	if (settings->trim > 0)
		loaded->tally.trimmed += transform_trim(loaded->profile, settings->trim, &loaded->trimming);
}

/* The transforms that shape a symbolized profile, in order. Each does nothing unless the settings ask for it. */
static const struct shaping_stage {
	const char *name;
	void (*apply)(struct session *session, struct loaded_profile *loaded);
} shaping_stages[] = {
	{"limiting the depth", limit_depth},
	{"grouping", group_by_labels},
	{"adding labels", add_labels},
	{"rewriting source paths", rewrite_source_paths},
	{"joining the copies of a build", join_builds},
	{"making the profile canonical", make_canonical},
	{"weighing by CPU time", weigh_by_time},
	{"normalizing", finish_normalizing},
	{"trimming", trim},
};

static bool keep_go_calls(struct session *session, struct loaded_profile *loaded, struct error *err)
{
	bool ok = pgo_go_keep_calls(loaded->profile, binaries_named(session->binaries), &loaded->program,
				    &loaded->tally.filtered, &session->warnings, err);
	return ok && after_stage("keeping Go's calls", loaded->profile, err);
}

static bool transform(struct session *session, struct loaded_profile *loaded, struct error *err)
{
	const struct settings *settings = session->settings;
	if (!settings->raw_stacks)
		transform_elide_go_wrappers(loaded->profile);
	if (!after_stage("eliding Go's wrappers", loaded->profile, err))
		return false;
	if (settings->for_go_pgo && !keep_go_calls(session, loaded, err))
		return false;
	profile_join_changed_samples(loaded->profile);
	for (size_t i = 0; i < ARRAY_SIZE(shaping_stages); i++) {
		shaping_stages[i].apply(session, loaded);
		if (!after_stage(shaping_stages[i].name, loaded->profile, err))
			return false;
	}
	return true;
}

/* Comes before symbolizing, which then need not look for the kernel's symbols. */
static bool remove_kernel_frames(struct profile *profile, struct error *err)
{
	transform_remove_kernel_frames(profile);
	return after_stage("removing kernel frames", profile, err);
}

static bool symbolize(struct session *session, struct loaded_profile *loaded, struct error *err)
{
	struct profile *profile = loaded->profile;
	struct symbolize_options options = session->settings->symbolize;
	options.jobs = session->settings->jobs;
	options.skips_kernel = session->settings->for_go_pgo;
	options.host_names_only |=
		session->settings->listing == LIST_PROCESSES || session->settings->listing == LIST_THREADS;
	symbolize_profile(profile, session->binaries, &options, &session->warnings);
	archive_names_restore(session, loaded, NULL);
	struct warnings *unused = session->unused_options ? session->unused_options : &session->warnings;
	symbolize_warn_of_unused_files(profile, session->binaries, unused);
	unused_options_warn(unused, session->settings, profile);
	return after_stage("symbolizing", profile, err);
}

/* A compiler's user is told only of its program. If that cannot be found, anything may be the cause. */
static void advise(struct session *session, const struct loaded_profile *loaded)
{
	const struct settings *settings = session->settings;
	const struct profile *profile = loaded->profile;
	AUTO_FREE bool *is_program = xcalloc(profile->modules.count, sizeof *is_program);
	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct module *module = &profile->modules.items[i];
		is_program[i] = settings->for_go_pgo ? module->go_main_package != 0 : module_is_file(module);
	}
	uint32_t busiest = NO_ID;
	if (settings->for_go_pgo)
		busiest = pgo_choose_go_program(profile, binaries_named(session->binaries), is_program);
	else if (settings->writer->describes_one_program)
		busiest = pgo_choose_binaries(profile, binaries_named(session->binaries), is_program);
	advice_add(&session->warnings, settings, loaded, busiest == NO_ID ? NULL : is_program);
}

static bool check_content(const struct session *session, const struct loaded_profile *loaded, struct error *err)
{
	const struct tally *tally = &loaded->tally;
	if (loaded->profile->overflowed)
		return error_set(err, ERR_UNSUPPORTED, "a sum of sample values does not fit into pprof's 64 bits");
	if (loaded->profile->samples.count || !tally->read)
		return true;
	if (tally->idle == tally->read)
		return error_set(err, ERR_NOT_FOUND,
				 "nothing left to write: all %" PRIu64 " samples are idle; --idle keeps them",
				 tally->read);
	const struct selection *s = &session->settings->selection;
	return error_set(err, ERR_NOT_FOUND,
			 "nothing left to write: none of %" PRIu64
			 " samples matches%s%s%s%s%s%s%s; --list processes shows what there is",
			 tally->read, s->event ? " --event" : "", s->processes.count ? " --process" : "",
			 s->pids.count ? " --pid" : "", s->tids.count ? " --tid" : "",
			 s->has_time_start || s->has_time_end ? " --time" : "",
			 session->settings->sample_types ? " --sample-type" : "", tally->trimmed ? " --trim" : "");
}

bool session_finish_loading(struct session *session, struct loaded_profile *loaded, struct error *err)
{
	const struct settings *settings = session->settings;
	if (!check_content(session, loaded, err))
		return false;
	if (settings->no_kernel && !remove_kernel_frames(loaded->profile, err))
		return false;
	session_enter_stage(session, "symbolizing");
	if (!symbolize(session, loaded, err))
		return false;
	session_enter_stage(session, "transforming");
	if (settings->for_go_pgo)
		pgo_go_shorten_stacks(loaded->profile);
	if (!settings->listing)
		advise(session, loaded);
	bool ok = transform(session, loaded, err);
	/* Also after a failure, whose cause is often a missing binary. */
	statistics_compute(&loaded->statistics, loaded->profile, settings->for_go_pgo);
	if (!settings->listing)
		symbol_warnings_add(&session->warnings, loaded);
	loaded->is_complete = ok && check_content(session, loaded, err);
	return loaded->is_complete;
}

bool session_load(struct session *session, const input_spec_vec *inputs, struct loaded_profile *loaded,
		  struct error *err)
{
	*loaded = (struct loaded_profile){0};
	session_enter_stage(session, "reading");
	bool was_read = inputs_read(session, inputs, loaded, err);
	archive_names_restore(session, loaded, was_read ? NULL : err);
	return was_read && session_finish_loading(session, loaded, err);
}
