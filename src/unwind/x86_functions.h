/* The functions of a 32-bit Windows image, each analysed on first use. Addresses are RVAs. Threads may share it. */
#pragma once

#include "binaries/windows_search.h"
#include "objects/pe/x86_frames.h"

struct x86_function {
	uint32_t entry, size;
	const uint8_t *states; /* an enum ebp_state for each byte */
};

/* `files` has an image, and must outlive the result. */
struct x86_functions *x86_functions_create(const struct windows_files *files);
/* Takes NULL too. */
void x86_functions_destroy(struct x86_functions *functions);
/* Sorted. */
const u64_vec *x86_functions_entries(const struct x86_functions *functions);
/* False unless a path from a function's entry reaches that byte. */
bool x86_functions_find(struct x86_functions *functions, uint64_t address, struct x86_function *function);

/* The name that is imported through the pointer at `place`, or NULL. */
const char *x86_functions_import_at(const struct x86_functions *functions, uint64_t place);
/* The address in `library` of the import that `target` points or jumps to, or 0. */
uint64_t x86_functions_follow_import(const struct x86_functions *functions, uint64_t target,
				     struct x86_functions *library);

/* The names of the function at `entry`, which live as long as `functions`. False if it has neither. */
bool x86_functions_name(struct x86_functions *functions, uint64_t entry, struct pdb_frame *names);
