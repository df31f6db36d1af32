#pragma once

#include "writers/writer.h"

extern const struct writer gcc_writer;
