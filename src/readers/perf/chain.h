/* The kernel's call chains: addresses, with markers that give the mode of those after them. */
#pragma once

#include "collect/events.h"
#include "readers/perf/format.h"

enum frame_space space_of_mode(uint16_t misc);
/* Leaves room for one more frame. Returns true, and sets `cookie`, if the user part is to come in a later record. */
bool chain_append(const struct cursor *entries, enum frame_space space, raw_frame_vec *frames, uint64_t *cookie);
/* After that, with the sampled instruction. */
void chain_put_leaf_first(raw_frame_vec *frames, struct raw_frame leaf, bool precise);
