/* The zip files that PerfView (.etl.zip) and Visual Studio (.diagsession) write: traces, and often their PDBs. */
#pragma once

#include "base/archive.h"
#include "readers/reader.h"

typedef VEC(struct source *) source_list;

/*
 * Appends the members that are traces. They are the caller's to close, before `zip`. Fails if there is none. Sets the
 * result's `damaged` and `is_foreign`.
 */
bool bundle_open_traces(struct source *zip, const archive_members *members, source_list *traces,
			struct warnings *warnings, struct read_result *result, struct error *err);
/* Attaches the PDBs that the profile's modules name. One that cannot be read costs a warning. */
void bundle_attach_pdbs(struct source *zip, const archive_members *members, struct profile *profile,
			struct warnings *warnings);
