/* The checks that a CI job can ask for, so that a useless profile fails the job. */
#pragma once

#include "session/loaded_profile.h"
#include "session/settings.h"

/* Fails with ERR_GATE. */
bool gates_check(const struct settings *settings, const struct loaded_profile *loaded, struct error *err);
