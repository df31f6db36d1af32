/* The symbols of Windows modules. They are asked with RVAs. */
#pragma once

#include "binaries/symbols.h"

void symbols_open_windows(struct module_symbols *symbols, const struct symbols_request *request);
/* The same for files at hand, which must outlive the symbols. */
void symbols_open_windows_files(struct module_symbols *symbols, const struct windows_files *files);

struct windows_symbol {
	uint32_t rva;
	const char *name;
	bool is_code;
	bool is_public; /* then its name is the linker's */
};

/* Every symbol of the PDB, or without one of the image, in no order. */
void windows_each_symbol(const struct windows_files *files,
			 void (*visit)(void *context, const struct windows_symbol *symbol), void *context);
/* A linker's name without what 32-bit x86 adds to it. The result points into `name` or into the arena. */
const char *windows_undecorate(const char *name, struct arena *arena);
