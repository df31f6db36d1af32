/* Does binaries_code for several modules side by side, since each may wait for a download. */
#pragma once

#include "base/os/turns.h"
#include "binaries/binaries.h"

typedef VEC(const struct module *) module_refs;

/* Waits for the turn, unless the module's binary has been searched for. */
void code_await_turn(struct binaries *binaries, const struct profile *profile, const struct module *module,
		     struct turn turn);

/* These do nothing unless there are servers to ask. */
void code_fetch(struct binaries *binaries, const struct profile *profile, const module_refs *modules);
/* `is_needed` has an entry for each of the profile's modules. */
void code_fetch_needed(struct binaries *binaries, const struct profile *profile, const bool *is_needed);
