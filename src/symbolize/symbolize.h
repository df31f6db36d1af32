/* Gives a profile's locations their names. */
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"

struct symbolize_options {
	text_vec binaries;            /* --binary */
	text_vec symbol_paths;        /* --symbol-path, each in _NT_SYMBOL_PATH's syntax */
	text_vec input_folders;       /* where the inputs lie; binaries are often copied along with them */
	const char *symfs, *kallsyms; /* or NULL */
	/*
	 * --no-symbolize: give only the names that no other host could (kallsyms, vdso), and note each binary's build
	 * id, machine and segments for whoever symbolizes later.
	 */
	bool host_names_only;
	bool no_demangle;
	bool needs_discriminators; /* which pprof does not store, so named locations are looked up again */
	unsigned jobs;
};

/*
 * Looks up, in one batch for each binary, the locations that lack names, lines or start lines; a location never gets
 * worse than it was. Sets each such module's has_* flags and outcome. Missing or damaged files cost only their own
 * names and are described in `module.problem`; `warnings` gets what concerns no one module. The result does not
 * depend on `jobs`. Fails only if a file that the user named cannot be read.
 */
bool symbolize_profile(struct profile *profile, const struct symbolize_options *options, struct warnings *warnings,
		       struct error *err);

/* The build id of a file that --binary may name, for the caller to free; "" if it has none. */
char *symbolize_build_id_of(const char *path);
