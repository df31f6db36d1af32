/* DWARF may lie in several files. This folder searches for none: it says what it needs, and judges what is offered. */
#pragma once

#include "objects/object.h"

enum dwarf_file_kind {
	DWARF_SUPPLEMENT, /* what dwz moved out of several files */
	DWARF_PACKAGE,    /* a .dwp, with all the split units of a binary */
	DWARF_SPLIT_UNIT, /* a .dwo */
};

struct dwarf_file_request {
	enum dwarf_file_kind kind;
	const char *path;      /* as the DWARF states it; NULL for a package */
	const char *directory; /* in which a split unit was compiled, or NULL */
	const char *id;        /* of a supplement */
	/* Takes over the candidate. True ends the search. */
	bool (*accept)(void *context, struct object *candidate);
	void *context;
};

/* Threads may call it at once. */
struct dwarf_file_finder {
	void (*find)(void *context, const struct dwarf_file_request *request);
	void *context;
};
