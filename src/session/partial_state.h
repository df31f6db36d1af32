/* What a partial profile holds beside the profile: its inputs, its tally, and what weighing has learnt so far. */
#pragma once

#include "base/codec.h"
#include "base/warnings.h"
#include "session/loaded_profile.h"

void partial_state_write(struct codec *c, struct loaded_profile *loaded, const struct warnings *warnings);
/* Reads one, and adds it to these. */
void partial_state_add(struct codec *c, struct loaded_profile *loaded, struct warnings *warnings);
