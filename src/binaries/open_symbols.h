/* Opens the symbols of a module of any kind. */
#pragma once

#include "binaries/symbols.h"

bool module_may_have_symbols(const struct module *module);
/* Failure is told through `problem`. Threads may open different modules at once. */
void symbols_open(struct module_symbols *symbols, const struct symbols_request *request);
