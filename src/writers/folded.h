/* Collapsed stacks: "root;caller;leaf 12", a line for each distinct stack, in byte order. */
#pragma once

#include "writers/writer.h"

extern const struct writer folded_writer;
