/* A module opened for lookups: its files, the step from offsets to addresses, and its sources of symbols. */
#pragma once

#include "binaries/layout.h"
#include "binaries/source.h"

/* What all images of a run share. */
struct image_context {
	const struct profile *profile;
	const struct symbolize_options *options;
	struct file_search search;
	text_vec dwarf_folders; /* where split DWARF may lie */
	struct kallsyms_files *kallsyms;
};

struct image {
	/* The question. Modules of one build share an image; `module` stands for them and `paths` has all of theirs. */
	const struct image_context *context;
	const struct module *module;
	text_vec paths;
	bool has_all_names; /* only lines are missing */

	/* The answer. Without segments or sources, no address gets a name. */
	struct module_files files;
	struct pe_files *pe_files; /* or NULL */
	char *build_id;            /* of the file that was found, or NULL; this and `machine` outlast closing */
	uint16_t machine;
	segment_vec segments;
	VEC(struct symbol_source) sources; /* best first */
	enum module_match match;
	char *problem;
	char *warning; /* a doubt about the answer that is no fault of the module; or NULL */
};

/* One for each kind of module. Failure is told through `problem`. Threads may open different images at once. */
typedef void image_opener(struct image *image);
image_opener image_open_file, image_open_vdso, image_open_kernel, image_open_kernel_module, image_open_pe;

/* This machine's vdso, if it is the module's; or NULL. */
struct elf_file *own_vdso_for(const struct profile *profile, const struct module *module);

/* Adds the sources that `files` offers. */
void image_add_elf_sources(struct image *image);
/* Reads only the path and the sections of `file`, which must outlive the source, and not before it is asked. */
struct symbol_source image_dwarf_source(struct image *image, const struct elf_file *file);

void image_note_file(struct image *image, const char *build_id, uint16_t machine);
/* Keeps the first problem given. */
void image_set_problem(struct image *image, const char *format, ...) PRINTF_LIKE(2);
/* Releases the sources and files, and leaves the rest. */
void image_close(struct image *image);
void image_deinit(struct image *image);

static inline const char *image_text(const struct image *image, string_id id)
{
	return profile_text(image->context->profile, id);
}
