/*
 * Reads each input into a profile of its own and merges that into the loaded one, so memory follows the number of
 * distinct stacks, not of inputs. Inputs are merged in their order, whichever thread read them.
 */
#pragma once

#include "session/input_file.h"
#include "session/loaded_profile.h"
#include "session/session.h"

bool inputs_read(struct session *session, const input_spec_vec *inputs, struct loaded_profile *loaded,
		 struct error *err);

/* The parts of that, for a run that is spread over processes; see partial.h. The first needs the session's binaries. */
bool inputs_read_file(struct session *session, const struct input_file *file, struct loaded_profile *loaded,
		      struct error *err);
/* Weighs an input's profile and merges it. Takes over the profile. */
bool inputs_add_profile(struct session *session, struct loaded_profile *loaded, struct profile *profile,
			uint64_t weight, struct error *err);
