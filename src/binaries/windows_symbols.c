/* Opens Windows modules. */
#include "binaries/pdb_source.h"
#include "binaries/pe_sources.h"
#include "binaries/windows_search.h"

enum { LISTED_TROUBLES = 3 };

static bool has_own_debug_data(const struct image *image)
{
	vec_each (source, &image->sources)
		if (text_equal(source->name, "dwarf") || text_equal(source->name, "go"))
			return true;
	return false;
}

static void explain_missing_pdb(struct image *image)
{
	const struct pe_files *files = image->pe_files;
	text_buffer text = {0};
	for (size_t i = 0; i < MIN(files->troubles.count, LISTED_TROUBLES); i++)
		text_append(&text, "%s; ", files->troubles.items[i]);
	if (files->image && files->image->has_portable_pdb)
		text_append(&text, "it is managed code with a portable PDB, which has no native addresses");
	else if (files->pdb_id)
		text_append(&text,
			    "%s (%s) was not found; name it with --binary, or its folder or server with --symbol-path",
			    files->pdb_name, files->pdb_id);
	else if (files->image)
		text_append(&text, "%s names no PDB and has no DWARF, so names may be missing", files->image->path);
	else
		text_append(&text, "no PDB identity was recorded, and the image was not found; name it with --binary, "
				   "or its folder with --symbol-path");
	image_set_problem(image, "%s", text.items);
	vec_free(&text);
}

static void add_sources(struct image *image)
{
	const struct pe_files *files = image->pe_files;
	if (files->image)
		image_add_pe_sources(image, files->image);
	bool image_is_better = has_own_debug_data(image);
	if (!files->pdb) {
		if (!image_is_better)
			explain_missing_pdb(image);
		return;
	}
	const struct pdb_facts *facts = pdb_facts_of(files->pdb);
	size_t place = image_is_better && facts->has_only_publics ? image->sources.count : 0;
	vec_push(&image->sources, (struct symbol_source){0});
	memmove(image->sources.items + place + 1, image->sources.items + place,
		(image->sources.count - 1 - place) * sizeof *image->sources.items);
	image->sources.items[place] = pdb_source(files->pdb, files->pdb_path, !image->context->options->no_demangle);
	if (facts->is_fastlink)
		image_set_problem(
			image, "%s is a FASTLINK PDB, whose symbols stayed in the object files; link with /DEBUG:FULL",
			files->pdb_path);
}

void image_open_pe(struct image *image)
{
	if (image->context->options->host_names_only)
		return;
	struct pe_files *files = image->pe_files = xcalloc(1, sizeof *files);
	pe_files_find(image, files);
	/* Another tool's mapping was taken for Windows' by its name alone. */
	if (!files->image && !files->pdb && files->match == MATCH_NONE && !image->module->from_recording) {
		image_open_file(image);
		if (image->files.binary || image->files.debug)
			return;
		free(image->problem);
		image->problem = NULL;
	}
	image->match = files->match;
	vec_push(&image->segments, (struct segment){.size = (uint64_t)UINT32_MAX + 1});
	add_sources(image);
	if (files->image)
		image_note_file(image, files->image->build_id, files->image->machine);
	else if (files->pdb)
		image_note_file(image, "", pdb_machine(files->pdb));
}
