/* The syntax of a symbol path. */
#pragma once

#include "base/text.h"

enum place_kind {
	PLACE_FOLDER,
	PLACE_STORE, /* gets a copy of what the rest of its element finds */
	PLACE_CACHE, /* gets a copy of what any later place finds */
	PLACE_SERVER,
};

enum { HOLDS_ELF = 1, HOLDS_WINDOWS = 2 };
enum store_tiers { TIERS_UNKNOWN, ONE_TIER, TWO_TIERS };

struct place {
	enum place_kind kind;
	char *location;                 /* a URL, a folder of this system, or "" for the default cache */
	size_t element;                 /* shared by the places of one srv* chain */
	unsigned contents;              /* the kinds of file that are looked for in it */
	_Atomic enum store_tiers tiers; /* of a server, once it has been asked */
};

typedef VEC(struct place) place_list;
/* Appends in the order of search. `symbol_path` may be NULL. Leaves out Windows folders that mean nothing here. */
void place_list_parse(place_list *places, const char *symbol_path, unsigned contents);
void place_list_deinit(place_list *places);
