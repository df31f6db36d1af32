/* A module's machine code and its functions, for counting how often each part ran. Threads may share one. */
#pragma once

#include "binaries/binaries.h"
#include "objects/code/function_map.h"

struct program_code {
	struct binary *binary;     /* held until program_code_close */
	struct pe_file *own_image; /* if the symbolizer needed only the PDB; else NULL */
	struct object *object;
	struct function_map functions;
	segment_vec segments; /* for layout_address; their addresses are those of `object` and `functions` */
	bool has_lines;       /* DWARF or a PDB was found with it */
};

/*
 * For an ELF file or a Windows image. Fails, with the cause and the remedy in a few words, if the file that ran is not
 * at hand, or is of a machine that cannot be decoded. Close `code` either way. Not while other threads use the set.
 */
bool program_code_open(struct program_code *code, struct binaries *binaries, const struct profile *profile,
		       const struct module *module, struct error *err);
void program_code_close(struct program_code *code);

/* The inverse of layout_address; NO_OFFSET outside the code. */
uint64_t program_code_offset(const struct program_code *code, uint64_t address);
