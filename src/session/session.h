/*
 * One run, without the command line. A session holds what all the profiles of a run share: the settings, the warnings
 * and the binaries. A loaded profile holds what belongs to one of them, so a run can load several.
 *
 * session_load (load.h) reads and merges inputs, symbolizes and transforms. session_write (write.h) checks the gates
 * and writes the output and the report. Nothing in this folder prints, reads the environment or keeps global state:
 * the caller gets errors, warnings and progress as data, and decides how to show them.
 */
#pragma once

#include "base/stage_times.h"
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
	struct stage_times times;
	struct warnings *unused_options; /* if not NULL, gets those warnings instead */
	struct binaries *binaries;       /* NULL until the first load */
};

/* `settings` must outlive the session. `progress` may be NULL. */
void session_init(struct session *session, const struct settings *settings, const struct progress_listener *progress);
void session_deinit(struct session *session);

/* For the progress listener and the times. `name` is static. */
void session_enter_stage(struct session *session, const char *name);

/* Creates `binaries` unless the session has them. Fails if a file or folder that the settings name cannot be read. */
bool session_open_binaries(struct session *session, struct error *err);

/*
 * Narrows `is_program`, which has a flag for each module, to what a C compiler's profile is for, and warns of the
 * programs left out. Sets `path` to that of its busiest module, for the caller to free. Needs the binaries.
 */
bool session_choose_program(struct session *session, const struct profile *profile, bool *is_program, char **path,
			    struct error *err);
