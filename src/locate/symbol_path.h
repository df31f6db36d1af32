/* The syntax of a symbol path. */
#pragma once

#include "base/text.h"

enum place_kind {
	PLACE_FOLDER,
	PLACE_STORE, /* gets a copy of what the rest of its element finds */
	PLACE_CACHE, /* gets a copy of what any later place finds */
	PLACE_SERVER,
};

struct place {
	enum place_kind kind;
	char *location; /* a URL, a folder of this system, or "" for the default cache */
	size_t element; /* shared by the places of one srv* chain */
};

typedef VEC(struct place) place_list;
/* Appends in the order of search. Leaves out Windows folders that mean nothing here. */
void place_list_parse(place_list *places, const char *symbol_path);
void place_list_deinit(place_list *places);
