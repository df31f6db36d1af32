/* A source of symbols, such as DWARF or a symbol table. A module has several, which are asked in turn. */
#pragma once

#include <stdbool.h>

#include "objects/frames.h"

struct symbol_source_ops {
	/* Fills in what earlier sources left open. Threads call it at once, each with a batch of its own. */
	void (*resolve)(void *state, struct frame_batch *batch);
	/* Optional. What went wrong in any batch, or NULL. */
	const char *(*problem)(const void *state);
	/* Optional. */
	void (*close)(void *state);
};

struct symbol_source {
	const struct symbol_source_ops *ops;
	void *state;
	const char *name; /* static; becomes outcome.symbols */
	const char *path; /* of its file; lives as long as the source */
	bool is_partial;  /* it knows only exported functions */
};
