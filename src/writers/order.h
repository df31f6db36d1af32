#pragma once

#include "writers/writer.h"

extern const struct writer order_writer;
