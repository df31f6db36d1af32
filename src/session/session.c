#include "session/session.h"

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
}

bool session_open_binaries(struct session *session, struct error *err)
{
	struct binaries_settings settings = session->settings->binaries;
	settings.skips_debug_downloads = session->settings->symbolize.host_names_only;
	if (!session->binaries)
		session->binaries = binaries_create(&settings, err);
	return session->binaries;
}

const struct program_identity *session_named_program(const struct session *session, struct program_identity *identity)
{
	const named_file_vec *named = binaries_named(session->binaries);
	*identity = (struct program_identity){0};
	if (!named->count)
		return NULL;
	*identity = (struct program_identity){named->items[0].path, named->items[0].build_id};
	return identity;
}

bool session_choose_program(struct session *session, const struct profile *profile, bool *is_program, char **path,
			    struct error *err)
{
	for (size_t i = 0; i < profile->modules.count; i++)
		is_program[i] = module_is_file(&profile->modules.items[i]);
	struct program_identity named;
	uint32_t chosen = pgo_choose_program(profile, session_named_program(session, &named), is_program);
	if (chosen == NO_ID)
		return error_set(err, ERR_NOT_FOUND, "no samples are in %s; `--list modules` shows where they are",
				 named.path ? named.path : "a program");
	*path = xstrdup(profile_text(profile, profile->modules.items[chosen].path));
	return true;
}
