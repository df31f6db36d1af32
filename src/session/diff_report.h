/* pprof-diff's JSON report. Scripts rely on its keys: add to them, and change none. */
#pragma once

#include "session/diff.h"

/* Writes to the path in the settings. `failure` is NULL on success. */
bool diff_report_write(const struct session *session, const struct diff *diff, const struct error *failure,
		       struct error *err);
