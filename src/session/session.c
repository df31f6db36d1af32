#include "session/session.h"

#include "pgo/program.h"

static void ignore_stage(void *context, const char *stage)
{
	(void)context, (void)stage;
}

static void ignore_advance(void *context, uint64_t done, uint64_t total)
{
	(void)context, (void)done, (void)total;
}

static void ignore_finish(void *context)
{
	(void)context;
}

void session_init(struct session *session, const struct settings *settings, const struct progress_listener *progress)
{
	static const struct progress_listener silent = {ignore_stage, ignore_advance, ignore_finish, NULL};
	*session = (struct session){.settings = settings, .progress = progress ? *progress : silent};
}

void session_deinit(struct session *session)
{
	binaries_destroy(session->binaries);
	warnings_deinit(&session->warnings);
	stage_times_deinit(&session->times);
}

void session_enter_stage(struct session *session, const char *name)
{
	stage_times_enter(&session->times, name);
	session->progress.start_stage(session->progress.context, name);
}

bool session_open_binaries(struct session *session, struct error *err)
{
	struct binaries_settings settings = session->settings->binaries;
	settings.skips_debug_downloads = session->settings->symbolize.host_names_only;
	if (session->binaries)
		return true;
	session->binaries = binaries_create(&settings, err);
	if (!session->binaries)
		return false;
	vec_each (problem, &binaries_archives(session->binaries)->problems)
		warning_add(&session->warnings, "%s", *problem);
	return true;
}

/* Such a build has probe numbers where its discriminators would be, and its compiler looks counts up by probe. */
static bool check_no_pseudo_probes(const struct profile *profile, const bool *is_program, struct error *err)
{
	for (size_t i = 0; i < profile->modules.count; i++)
		if (is_program[i] && profile->modules.items[i].has_pseudo_probes)
			return error_set(
				err, ERR_UNSUPPORTED,
				"%s was built with pseudo probes, which are not supported; record a build with "
				"-fdebug-info-for-profiling in place of -fpseudo-probe-for-profiling",
				profile_text(profile, profile->modules.items[i].path));
	return true;
}

bool session_choose_program(struct session *session, const struct profile *profile, bool *is_program, char **path,
			    struct error *err)
{
	for (size_t i = 0; i < profile->modules.count; i++)
		is_program[i] = module_is_file(&profile->modules.items[i]);
	const named_file_vec *named = binaries_named(session->binaries);
	uint32_t chosen = pgo_choose_binaries(profile, named, is_program);
	if (chosen == NO_ID)
		return error_set(err, ERR_NOT_FOUND, "no samples are in %s%s; `--list modules` shows where they are",
				 named->count ? named->items[0].path : "a program",
				 named->count > 1 ? " or another --binary" : "");
	*path = xstrdup(profile_text(profile, profile->modules.items[chosen].path));
	pgo_warn_of_programs_left_out(profile, is_program, &session->warnings);
	return session->settings->writer->counts == COUNTS_BY_SYMBOL ||
	       check_no_pseudo_probes(profile, is_program, err);
}
