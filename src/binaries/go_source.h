/* Go's tables as a source of symbols. */
#pragma once

#include "binaries/symbols.h"

/* False if the object has no tables that can be read. `symbols` gets the problem or warning, if there is one. */
bool go_source_open(struct symbol_source *source, struct module_symbols *symbols, const struct object *object);
/* Answers nothing, and goes last: makes the frames that other sources gave for Go code look as the tables' would. */
struct symbol_source go_touch_up_source(const char *path);
