/* Windows' ETW traces, by themselves or inside a zip file. */
#pragma once

#include "readers/reader.h"

extern const struct reader etl_reader;
