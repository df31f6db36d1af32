/* Go's tables as a source of symbols. */
#pragma once

#include "binaries/source.h"
#include "objects/go/table.h"

/* Takes over `table`. */
struct symbol_source go_source(struct go_table *table, const char *path);
/* Answers nothing, and goes last: makes the frames that other sources gave for Go code look as the tables' would. */
struct symbol_source go_touch_up_source(const char *path);
