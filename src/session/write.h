/* The end of a run. */
#pragma once

#include "session/loaded_profile.h"
#include "session/session.h"

/*
 * Checks the gates, then writes the profile or the listing, and the report if the settings name one. A failure leaves
 * no output; report it with report_write.
 */
bool session_write(struct session *session, struct loaded_profile *loaded, struct error *err);
