/* The pass over every frame that recovery needs: it counts the calls that stacks show, and lists the faulty stacks. */
#pragma once

#include "unwind/evidence.h"

/* After evidence_gather. Fills in the callees and the faulty stacks. */
void seen_calls_gather(struct evidence *evidence, const struct profile *profile);
