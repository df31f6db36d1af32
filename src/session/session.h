/*
 * One run, without the command line. A session holds what all the profiles of a run share: the settings, the warnings
 * and the places to find binaries. A loaded profile holds what belongs to one of them, so a run can load several.
 *
 * session_load (load.h) reads and merges inputs, symbolizes and transforms. session_write (write.h) checks the gates
 * and writes the output and the report. Nothing in this folder prints, reads the environment or keeps global state:
 * the caller gets errors, warnings and progress as data, and decides how to show them.
 */
#pragma once

#include "pgo/program.h"
#include "session/settings.h"

/* The calls may come from any thread, but only one at a time. */
struct progress_listener {
	void (*start_stage)(void *context, const char *stage);
	/* Counts bytes, or inputs if there are several. `total` is 0 if unknown. */
	void (*advance)(void *context, uint64_t done, uint64_t total);
	/* Comes before the report is written, which may go to the same screen. */
	void (*finish)(void *context);
	void *context;
};

struct session {
	const struct settings *settings;
	struct progress_listener progress;
	struct warnings warnings;
	struct intern_table input_folders;
	struct symbolize_options symbolize; /* the settings', with what the inputs add */
};

/* `settings` must outlive the session. `progress` may be NULL. */
void session_init(struct session *session, const struct settings *settings, const struct progress_listener *progress);
void session_deinit(struct session *session);

/* Binaries are often copied along with a recording, so its folder is searched too. */
void session_search_beside(struct session *session, const char *input_path);

/* The program that the first --binary names, in `identity`, or NULL. The caller frees identity->build_id. */
const struct program_identity *session_named_program(const struct session *session, struct program_identity *identity);
