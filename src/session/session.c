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
