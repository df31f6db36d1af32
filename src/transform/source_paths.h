#pragma once

#include "profile/profile.h"

/* Each rule is OLD=NEW. The first whose OLD is whole leading components of a source path replaces them. */
void transform_source_paths(struct profile *profile, const text_vec *rules);
