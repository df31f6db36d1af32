/* A progress bar on standard error, for runs that take long enough to need one. */
#pragma once

#include "session/session.h"

struct progress_bar {
	bool enabled;
	int shown_width;
	const char *stage;
	double next_drawing;
};

/* Returns the listener that draws it. It shows only on a terminal. */
struct progress_listener progress_bar_init(struct progress_bar *progress, bool wanted);
