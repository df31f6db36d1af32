#pragma once

#include "profile/profile.h"

/*
 * Whether the first `length` bytes of `prefix` are whole leading components of the path. In a Windows path, letter
 * case and the kind of slash do not matter.
 */
bool path_has_prefix(const char *path, const char *prefix, size_t length);

/* Each rule is OLD=NEW. The first whose OLD is whole leading components of a source path replaces them. */
void transform_source_paths(struct profile *profile, const text_vec *rules);
