/* zstd and tar keep their originals, so a folder often holds an input twice. */
#pragma once

#include "session/input_file.h"

/* For each file of the list, whether it repeats one that came with it, but is packed otherwise. For the caller to free.
 */
bool *input_copies_find(struct input_file *files, size_t count);
