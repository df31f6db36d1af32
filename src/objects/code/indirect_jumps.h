/* Finds where a function's indirect jumps lead. */
#pragma once

#include "objects/code/listing.h"

/* Gives each a table, or marks it as a tail call, or leaves it unknown. */
void indirect_jumps_resolve(struct listing *listing);
