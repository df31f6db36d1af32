/* A PDB as a source of symbols. */
#pragma once

#include "binaries/source.h"
#include "pdb/pdb.h"

/* Asked with RVAs. `pdb` and `path` must outlive it. */
struct symbol_source pdb_source(struct pdb *pdb, const char *path);
/* ELF's number for its architecture, or 0. */
uint16_t pdb_machine(const struct pdb *pdb);
