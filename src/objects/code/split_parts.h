/* Ties the parts that a compiler split off to their functions, by their names. */
#pragma once

#include "objects/code/function_map.h"
#include "objects/object.h"
#include "objects/symbol_table.h"

/* `symbols` has the aliases too, at the addresses of the sorted map. */
void split_parts_tie(struct function_map *map, const struct object *object, const struct symbol_table *symbols);
