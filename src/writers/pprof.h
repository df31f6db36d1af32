#pragma once

#include "writers/writer.h"

extern const struct writer pprof_writer;
