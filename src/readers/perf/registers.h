#pragma once

#include "profile/unwinder.h"

/*
 * Reads a sample's dump of the user registers in `mask`, and renumbers them. `host_machine` may be 0. Leaves
 * `state->known` 0 if the task has none, or if they are of a machine that is not understood.
 */
void registers_parse(struct cursor *sample, uint64_t mask, uint16_t host_machine, struct user_state *state);
