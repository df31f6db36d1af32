#pragma once

#include "readers/reader.h"

extern const struct reader pprof_reader;
