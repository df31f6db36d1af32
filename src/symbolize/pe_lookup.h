/* One PDB or image by itself, for the commands that answer as binutils' do. */
#pragma once

#include "binaries/symbols.h"

/* An image's PDB is looked for beside it and on the symbol path. NULL if the file is neither, or cannot be read. */
struct pe_lookup *pe_lookup_open(const char *path, const struct locate_environment *environment, bool should_demangle,
				 struct error *err);
void pe_lookup_close(struct pe_lookup *lookup);

/* Why names will be missing, or NULL. */
const char *pe_lookup_problem(const struct pe_lookup *lookup);
/* The digits in which to print an address. */
int pe_lookup_address_width(const struct pe_lookup *lookup);

/* Innermost first; each has its `name` set as it is to be shown, or NULL. Valid until the next call. */
const struct source_frame *pe_lookup_frames(struct pe_lookup *lookup, uint64_t rva, size_t *count);

struct listed_symbol {
	uint64_t rva;
	const char *name;
	char type; /* nm's letter */
};

/* Sorted by RVA. Valid as long as the lookup. Call it once. */
const struct listed_symbol *pe_lookup_symbols(struct pe_lookup *lookup, size_t *count);
