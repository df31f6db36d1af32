/* The symbols of programs, libraries and the vdso. */
#pragma once

#include "binaries/symbols.h"

void symbols_open_file(struct module_symbols *symbols, const struct symbols_request *request);
void symbols_open_vdso(struct module_symbols *symbols, const struct symbols_request *request);
