#pragma once

#include "base/error.h"
#include "pgo/fit/call_table.h"

/* Lists a Go program's functions from its tables and its code. ERR_NOT_FOUND if the file is not one of Go's. */
bool go_build_read(struct call_table *build, const char *path, struct error *err);
