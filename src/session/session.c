#include "session/session.h"

#include "base/os/file.h"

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
	session->symbolize = settings->symbolize;
	session->symbolize.jobs = settings->jobs;
}

void session_deinit(struct session *session)
{
	intern_table_deinit(&session->input_folders);
	vec_free(&session->symbolize.input_folders);
	warnings_deinit(&session->warnings);
}

void session_search_beside(struct session *session, const char *input_path)
{
	AUTO_FREE char *folder = path_directory(input_path);
	size_t known = session->input_folders.entries.count;
	if (intern_text(&session->input_folders, folder) == known)
		vec_push(&session->symbolize.input_folders, vec_last(&session->input_folders.entries)->data);
}

const struct program_identity *session_named_program(const struct session *session, struct program_identity *identity)
{
	const text_vec *binaries = &session->settings->symbolize.binaries;
	*identity = (struct program_identity){0};
	if (!binaries->count)
		return NULL;
	*identity = (struct program_identity){binaries->items[0], symbolize_build_id_of(binaries->items[0])};
	return identity;
}
