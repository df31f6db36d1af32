/*
 * Reads each input into a profile of its own and merges that into the loaded one, so memory follows the number of
 * distinct stacks, not of inputs. Inputs are merged in their order, whichever thread read them.
 */
#pragma once

#include "session/loaded_profile.h"
#include "session/session.h"

bool inputs_read(struct session *session, const input_spec_vec *inputs, struct loaded_profile *loaded,
		 struct error *err);
