/* Where a binary's functions lie, and what is known of each without decoding it. Threads may share a finished map. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/vec.h"

/* The code of one symbol: a function, or a part that the compiler split off from one. */
struct function_part {
	uint64_t address, size;
	const char *symbol;      /* as the linker knows it; NULL if only the unwind tables tell of the code */
	const char *source_file; /* of a local symbol, as the symbol table gives it; else NULL */
	bool is_local;
	/* Of a local ELF symbol: the local symbols of its name at lower addresses, data too. BOLT numbers them so. */
	uint32_t earlier_namesakes;
	bool is_stub;       /* it only jumps on, to a library or, in an incremental link, to the real function */
	bool never_returns; /* by its name; callees.h also looks at the code */
	/* The index of the function that it is part of, which is its own unless it was split off. */
	uint32_t function;
	uint32_t next_part; /* of the same function, or NO_ID */
};

/* A pointer that the loader fills in. */
struct code_pointer {
	uint64_t place;
	uint64_t target; /* 0 if it is in another binary */
	bool is_fixed;   /* an import's or a GOT slot, and not a variable */
	bool never_returns;
};

struct function_map {
	VEC(struct function_part) parts;   /* by address, and none overlaps another */
	VEC(struct code_pointer) pointers; /* by place */
	atomic_uchar *returns;             /* for each part, what callees.c has found out */
	struct arena names;
};

/* The index of the part that covers `address`, or NO_ID. */
uint32_t function_map_find(const struct function_map *map, uint64_t address);
/* The one at `place`, or NULL. */
const struct code_pointer *function_map_pointer(const struct function_map *map, uint64_t place);
void function_map_deinit(struct function_map *map);

/*
 * For those who fill a map. Sorts what was pushed, and makes each part a function. Of parts at one address the first
 * stays, and one that lies within a named part goes.
 */
void function_map_sort(struct function_map *map);
/* After that, makes `part` one of `function`. Does nothing for NO_ID, or if either is already tied otherwise. */
void function_map_tie(struct function_map *map, uint32_t part, uint32_t function);
