#pragma once

#include "writers/writer.h"

extern const struct writer llvm_writer;
