/*
 * Reads Microsoft's PDB debug format. This folder needs only src/base.
 *
 * A PDB is a container of numbered streams (msf.h). The DBI stream says which module, that is which object file, each
 * range of the image came from. To resolve an address, the reader parses that module's stream alone, finds the
 * procedure and the line, and then follows the inline sites inwards; their names come from the id and type streams.
 * Public symbols name what no procedure covers. A profile touches few of a large PDB's modules, so each part is loaded
 * on first use.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "pdb/identity.h"

/* Whether the bytes open like any kind of PDB, also one that cannot be read. */
bool pdb_probe(struct cursor head);

/*
 * `bytes` is the whole file, and must outlive the PDB. Reads little: modules are parsed when an address needs them.
 * NULL on failure; ERR_UNSUPPORTED names a kind that has no native symbols, such as a portable PDB.
 */
struct pdb *pdb_open(struct cursor bytes, struct error *err);
void pdb_close(struct pdb *pdb);

const struct pdb_facts *pdb_facts_of(const struct pdb *pdb);

/* Strings are NULL and numbers 0 where the PDB does not say. Each frame has at least one of its names. */
struct pdb_frame {
	const char *name;        /* a procedure's or an inlinee's, qualified */
	const char *linker_name; /* a public symbol's, as stored; for a procedure, only if exactly one stands at its
				    start */
	const char *file;
	uint32_t line, start_line;
};

/* Holds what one thread has parsed. Threads may share a PDB, each with a reader of its own. */
struct pdb_reader *pdb_reader_create(struct pdb *pdb);
void pdb_reader_destroy(struct pdb_reader *reader);
/*
 * Innermost first. Returns their count, which is 0 for an unknown RVA. A chain that does not fit keeps its outermost
 * frames. Strings live as long as the reader.
 */
size_t pdb_resolve(struct pdb_reader *reader, uint32_t rva, struct pdb_frame *frames, size_t capacity);
/* Whether any lookup so far ran into damage, which costs only the names that it touches. */
bool pdb_reader_met_damage(const struct pdb_reader *reader);
/* Whether any chain so far did not fit. */
bool pdb_reader_cut_a_chain(const struct pdb_reader *reader);

struct pdb_symbol {
	uint32_t rva;
	const char *name; /* a public's as stored, or else a procedure's */
	bool is_code, is_public;
};

/* Every public, and each procedure that has none, in no order. */
void pdb_each_symbol(struct pdb_reader *reader, void (*visit)(void *context, const struct pdb_symbol *symbol),
		     void *context);
