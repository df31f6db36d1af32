/* The JSON report. Scripts rely on its keys: add to them, and change none. */
#pragma once

#include "base/json.h"
#include "session/loaded_profile.h"
#include "session/session.h"

/* Writes to the path in the settings. `failure` is NULL on success. */
bool report_write(const struct session *session, const struct loaded_profile *loaded, const struct error *failure,
		  struct error *err);
/* What every report ends with: adds the warnings and the error, writes it and releases it. */
bool report_finish(cJSON *report, const struct session *session, const struct error *failure, struct error *err);
