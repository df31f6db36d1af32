/* From inputs to a finished profile: read, merge, symbolize, transform. */
#pragma once

#include "session/loaded_profile.h"
#include "session/session.h"

/*
 * `inputs` must not be empty. Release `loaded` also on failure: it then holds what was learnt up to that point, for
 * the report.
 */
bool session_load(struct session *session, const input_spec_vec *inputs, struct loaded_profile *loaded,
		  struct error *err);
/* The stages after reading, for a profile that was merged from partial ones. */
bool session_finish_loading(struct session *session, struct loaded_profile *loaded, struct error *err);
