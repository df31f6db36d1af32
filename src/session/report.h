/* The JSON report. Scripts rely on its keys: add to them, and change none. */
#pragma once

#include "session/loaded_profile.h"
#include "session/session.h"

/* Writes to the path in the settings. `failure` is NULL on success. */
bool report_write(const struct session *session, const struct loaded_profile *loaded, const struct error *failure,
		  struct error *err);
