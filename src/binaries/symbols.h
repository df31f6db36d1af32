/*
 * A module opened for lookups: the step from its offsets to link addresses, and its sources of symbols, best first.
 * Each kind of module has an opener (open_symbols.h), which gets the files from the run's binaries and fills this in.
 */
#pragma once

#include "binaries/binaries.h"
#include "binaries/source.h"

/* Modules of one build share a request; `module` stands for them and `paths` has all of theirs. */
struct symbols_request {
	struct binaries *binaries;
	struct binary *binary;
	const struct profile *profile;
	const struct module *module;
	text_vec paths;
	bool has_all_names;   /* only lines are missing */
	bool host_names_only; /* give only what no other host could: kallsyms and the vdso */
};

/* Set the first three fields and zero the rest. Without segments or sources, no address gets a name. */
struct module_symbols {
	const struct binaries *binaries; /* has the further files of its DWARF */
	unsigned jobs;
	bool lacks_symbol_options; /* the command has neither --binary nor --symbol-path to advise */

	struct elf_files files; /* if it is an ELF module */
	VEC(struct object *) objects;
	segment_vec segments;
	VEC(struct symbol_source) sources;

	/* These outlast closing. */
	char *build_id; /* of the file that was found, or NULL */
	uint16_t machine;
	char *go_main_package; /* or NULL */
	bool has_pseudo_probes;
	enum file_id_kind file_id;
	uint32_t checksum; /* of a binary that has no build id, or 0 */
	char *refusal;     /* why the only files found are of another build, or NULL */
	enum module_match match;
	char *problem;
	char *warning; /* a doubt about the answer that is no fault of the module; or NULL */
};

/* Takes over the object, and returns it. */
const struct object *symbols_add_object(struct module_symbols *symbols, struct object *object);
void symbols_note_file(struct module_symbols *symbols, const char *build_id, uint16_t machine);
/* Keeps the first problem given. */
void symbols_set_problem(struct module_symbols *symbols, const char *format, ...) PRINTF_LIKE(2);
/* Releases the sources, after which the files may be closed. */
void symbols_close(struct module_symbols *symbols);
void symbols_deinit(struct module_symbols *symbols);

static inline const char *request_text(const struct symbols_request *request, string_id id)
{
	return profile_text(request->profile, id);
}
