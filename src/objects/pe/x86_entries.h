/* Finds the functions of a 32-bit image that no symbol marks: at the usual prologue, and wherever a function calls. */
#pragma once

#include "objects/pe/pe_file.h"

/* Adds to the RVAs of those that are known, in no order and perhaps more than once. */
void x86_entries_discover(const struct pe_file *file, u64_vec *entries);
