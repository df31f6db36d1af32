/*
 * Finds a Windows module's PDB and image, and refuses those of another build.
 *
 * A PDB with the recorded identity is all that names need, so it is looked for first. The image is looked for if that
 * gave nothing or only public symbols: it may name the PDB, or have symbols of its own. With neither an identity nor an
 * image, only a PDB that the user named is taken. docs/windows-symbols.md has the places.
 */
#pragma once

#include "binaries/named_files.h"
#include "locate/locator.h"
#include "objects/pe/pe_file.h"
#include "pdb/pdb.h"
#include "profile/profile.h"

/* What is known of the module. Strings are "" and numbers 0 where unknown. */
struct recorded_image {
	const char *path, *build_id, *pdb_path;
	text_vec paths; /* all under which it was seen */
	uint32_t image_size, timestamp, checksum;
	bool from_recording;                  /* as in struct module */
	const struct attachment *attachments; /* files that came inside the input */
	size_t attachment_count;
};

/* Zeroed when empty. */
struct windows_files {
	struct pe_file *image; /* or NULL */
	struct pdb *pdb;       /* or NULL */
	char *pdb_path;
	struct mapped_file pdb_bytes;
	enum module_match match;
	char *pdb_name, *pdb_id; /* what was looked for; NULL if the module is not known to have a PDB */
	string_list failures;    /* of downloads, and of files that were there but could not be used */
};

void windows_files_find(struct windows_files *files, const struct locator *locator, const named_file_vec *named,
			const struct recorded_image *recorded);
/*
 * For recovering callers, which needs the image whether or not there is a PDB. False unless one for 32-bit x86 is found
 * without a server; only then is its PDB looked for. `files` needs windows_files_deinit either way.
 */
bool windows_files_find_x86_code(struct windows_files *files, const struct locator *locator,
				 const named_file_vec *named, const struct recorded_image *recorded);
/* The image of the PDB that `found` has, for the caller to close; or NULL. */
struct pe_file *windows_files_find_image(const struct windows_files *found, const struct locator *locator,
					 const named_file_vec *named, const struct recorded_image *recorded);
void windows_files_deinit(struct windows_files *files);
