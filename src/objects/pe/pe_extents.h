/* Where the functions of an image end, which neither exports nor COFF symbols say. */
#pragma once

#include "objects/pe/pe_file.h"

/* One run of a function's code. RVAs. */
struct pe_extent {
	uint64_t begin, end;
	uint64_t function; /* where it is entered; not `begin` for a later or a cold part */
};

typedef VEC(struct pe_extent) pe_extent_vec;

/* From .pdata, sorted. It leaves out functions that use no stack, and 32-bit x86 has none. */
pe_extent_vec pe_read_extents(const struct pe_file *file);
/* The end of the unbroken run of code that control reaches from `rva` without a call or a plain jump, up to `limit`. */
uint64_t pe_reachable_end(const struct pe_file *file, uint32_t rva, uint64_t limit);
