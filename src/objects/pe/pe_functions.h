/* The function map of a Windows image for x64 or arm64. */
#pragma once

#include "objects/code/function_map.h"
#include "objects/object.h"
#include "objects/pe/pe_file.h"
#include "objects/symbol_table.h"

/*
 * `object` is that of `file`. `symbols` has RVAs, with `end` as a limit, and is used up. If it is empty, the image's
 * own symbols serve.
 */
void pe_functions_read(struct function_map *map, const struct object *object, const struct pe_file *file,
		       struct symbol_table *symbols);
