/* --against and --refit. */
#pragma once

#include "session/loaded_profile.h"
#include "session/session.h"

/* Sets `loaded->fit`. It comes after counting, which must see the recorded build's own lines. */
bool against_measure(struct session *session, struct loaded_profile *loaded, const struct write_request *request,
		     struct error *err);
