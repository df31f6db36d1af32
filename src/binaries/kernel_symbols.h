/* The symbols of the kernel and its modules. Each boot moves them, so addresses count from a symbol or a load address.
 */
#pragma once

#include "binaries/symbols.h"

void symbols_open_kernel(struct module_symbols *symbols, const struct symbols_request *request);
void symbols_open_kernel_module(struct module_symbols *symbols, const struct symbols_request *request);
