/* Which build a PDB belongs to, and what kind of PDB it is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pdb_identity {
	uint8_t guid[16];
	uint32_t age;
};

/* The GUID in the symbol store's digit order and then the age, in lower-case hex. For the caller to free. */
char *pdb_identity_text(const struct pdb_identity *identity);

struct pdb_facts {
	struct pdb_identity identity; /* with the DBI age; an age of 0 matches any */
	uint16_t machine;             /* PE's number */
	bool is_fastlink;             /* most symbols stayed in the object files */
	bool has_only_publics;        /* no lines */
	uint32_t assumed_image_size;  /* not 0 if section addresses had to be worked out, as for NGEN: check it */
};
