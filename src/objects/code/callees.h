/* Where a call ends up, and whether it comes back. Threads may call these at once. */
#pragma once

#include "objects/code/function_map.h"
#include "objects/object.h"

struct callee {
	uint32_t part; /* that starts there, past any stubs; NO_ID if there is none, or it is in another binary */
	bool is_fixed; /* false if it goes through a pointer that the program may change */
	bool never_returns;
};

struct callee callee_at(const struct object *object, const struct function_map *map, uint64_t address);
/* For a call through the pointer at `place`. */
struct callee callee_through(const struct object *object, const struct function_map *map, uint64_t place);
/* Whether an import of that name is well known never to return. A suffix such as "@plt" is ignored. */
bool callee_name_never_returns(const char *name);
