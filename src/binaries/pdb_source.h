#pragma once

#include "binaries/source.h"
#include "pdb/pdb.h"

/* Asked with RVAs. `pdb` and `path` must outlive it. */
struct symbol_source pdb_source(struct pdb *pdb, const char *path, bool should_demangle);

/* A public symbol's name as people know it, kept in `arena` if it differs. `machine` is ELF's number. */
const char *public_name_for_people(const char *name, uint16_t machine, struct arena *arena);
/* ELF's number for it, or 0. */
uint16_t pdb_machine(const struct pdb *pdb);
