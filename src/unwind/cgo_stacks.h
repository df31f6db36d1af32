/* A dump of C code that Go called ends at the switch of stacks. This adds the Go frames that the binary makes certain.
 */
#pragma once

#include "binaries/binaries.h"

void cgo_stacks_extend(struct profile *profile, struct binaries *binaries);
