/* Selects from a finished profile, in which only labels and columns tell samples apart. */
#pragma once

#include "collect/selection.h"
#include "collect/tally.h"
#include "profile/profile.h"

/* Fails if the profile lacks what the selection goes by. Adds what it drops to the tally. */
bool profile_apply_selection(struct profile *profile, const struct selection *selection, struct tally *tally,
			     struct error *err);
/* After columns were dropped: lowers each sample's count to what is still counted, and returns the difference. */
uint64_t profile_recount(struct profile *profile);
