#pragma once

#include "writers/writer.h"

extern const struct writer bolt_writer;
