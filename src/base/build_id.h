/* Build ids as hex text: an ELF file's, or a PDB's GUID followed by its age. */
#pragma once

#include "base/text.h"

enum build_id_kind { BUILD_ID_ELF, BUILD_ID_PDB };

/*
 * Whether the file that has the id `found` is the build that was recorded. An empty id matches nothing. Recorders cut
 * longer ELF ids to 20 bytes, and some pad shorter ones with zeros. A PDB whose age is 0 fits any age.
 */
bool build_id_matches(enum build_id_kind kind, const char *recorded, const char *found);
/* The GUID in a symbol store's digit order and then the age, in lower case. For the caller to free. */
char *build_id_of_pdb(const uint8_t guid[16], uint32_t age);
/* Other tools put other things where a Windows module's id belongs: Go, the file's name and time. */
bool build_id_is_of_pdb(const char *id);
/* Appends the forms under which a store may have filed an ELF id; none if it is not hex, so all are safe in a path. */
void build_id_spellings(const char *id, string_list *spellings);
