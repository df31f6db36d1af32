/*
 * Gives a profile's locations their names.
 *
 * This comes last, when each distinct location is known. The locations of one binary make a lookup, which is sorted by
 * offset and cut into parts for the threads. Each part asks the binary's sources in turn, and copies and demangles the
 * answers. One thread then stores them, in an order that does not depend on timing.
 */
#pragma once

#include "base/warnings.h"
#include "binaries/binaries.h"

struct symbolize_options {
	/*
	 * --no-symbolize: give only the names that no other host could (kallsyms, vdso), and note each binary's build
	 * id, machine and segments for whoever symbolizes later.
	 */
	bool host_names_only;
	bool no_demangle;
	bool needs_discriminators; /* which pprof does not store, so named locations are looked up again */
	bool skips_kernel;         /* as its frames will be dropped */
	unsigned jobs;
};

/*
 * Looks up the locations that lack names, lines or start lines; a location never gets worse than it was. Sets each such
 * module's outcome. Missing or damaged files cost only their own names and are described there; `warnings` gets what
 * concerns no one module. The result does not depend on `jobs`.
 */
void symbolize_profile(struct profile *profile, struct binaries *binaries, const struct symbolize_options *options,
		       struct warnings *warnings);
/* Afterwards, of each --binary that served no module. */
void symbolize_warn_of_unused_files(const struct profile *profile, const struct binaries *binaries,
				    struct warnings *warnings);
/* For the locations from `first` on, which were added to a symbolized profile. Leaves the modules' outcomes alone. */
void symbolize_added_locations(struct profile *profile, struct binaries *binaries,
			       const struct symbolize_options *options, uint32_t first);
