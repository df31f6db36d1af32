/* Finds a Windows module's PDB and image, and refuses those of another build. docs/windows-symbols.md has the places.
 */
#pragma once

#include "binaries/symbols.h"
#include "objects/pe/pe_file.h"
#include "pdb/pdb.h"

/* Zeroed when empty. */
struct pe_files {
	struct pe_file *image; /* or NULL */
	struct pdb *pdb;       /* or NULL */
	char *pdb_path;
	struct mapped_file pdb_bytes;
	enum module_match match;
	char *pdb_name, *pdb_id; /* what was looked for; NULL if the module is not known to have a PDB */
	string_list troubles;    /* with files that were there but could not be used */
};

void pe_files_find(const struct image *image, struct pe_files *files);
void pe_files_deinit(struct pe_files *files);

/* The build id of a PDB or an image, for the caller to free; "" if it has none that can be read. NULL for any other
 * file. */
char *windows_file_identify(const char *path, enum named_kind *kind);
