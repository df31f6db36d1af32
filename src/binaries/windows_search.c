#include "binaries/windows_search.h"

#include <elf.h>
#include <inttypes.h>
#include <strings.h>

#include "base/build_id.h"
#include "locate/symbol_stores.h"
#include "locate/windows_paths.h"

struct windows_search {
	const struct locator *locator;
	const named_file_vec *named;
	const struct recorded_image *recorded;
	const char *build_id; /* the module's, if it is a PDB's; else "" */
	struct windows_files *files;
	bool is_trying_named;
	bool is_probing;                     /* for an image that may be of no use, and so is not worth a download */
	bool met_other_pdb, met_other_image; /* of another build */
};

/* Takes over `reason`, and returns false. */
static bool refuse(struct windows_search *w, char *reason)
{
	string_list_add_new(&w->files->failures, reason);
	return false;
}

static bool check_pdb(struct windows_search *w, const char *path, const struct pdb_facts *facts)
{
	const char *wanted = w->files->pdb_id;
	AUTO_FREE char *found = pdb_identity_text(&facts->identity);
	if (wanted && !build_id_matches(BUILD_ID_PDB, wanted, found)) {
		w->met_other_pdb = true;
		return refuse(w, text_format("%s is of build %s, but the module's is %s", path, found, wanted));
	}
	uint32_t size = w->recorded->image_size;
	if (facts->assumed_image_size && size && facts->assumed_image_size != size)
		return refuse(
			w, text_format("%s has no section headers, and its sections do not add up to the image", path));
	return true;
}

static bool accept_pdb_bytes(struct windows_search *w, const char *path, struct cursor bytes)
{
	struct error err;
	struct pdb *pdb = pdb_open(bytes, &err);
	if (!pdb)
		return refuse(w, text_format("%s: %s", path, err.text));
	if (!check_pdb(w, path, pdb_facts_of(pdb))) {
		pdb_close(pdb);
		return false;
	}
	w->files->pdb = pdb;
	w->files->pdb_path = xstrdup(path);
	return true;
}

static bool accept_pdb(void *context, const char *path)
{
	struct windows_search *w = context;
	struct mapped_file *file = &w->files->pdb_bytes;
	struct error err;
	if (!file_map(path, file, &err))
		return refuse(w, xstrdup(err.text));
	if (accept_pdb_bytes(w, path, cursor_over(file->data, file->size)))
		return true;
	file_unmap(file);
	return false;
}

static bool has_pdb(const void *context)
{
	return ((const struct windows_search *)context)->files->pdb != NULL;
}

static bool differs(uint32_t recorded, uint32_t found)
{
	return recorded && recorded != found;
}

/* Why the image is of another build, for the caller to free; or NULL. */
static char *image_mismatch(const struct windows_search *w, const struct pe_file *file)
{
	const struct recorded_image *recorded = w->recorded;
	if (*w->build_id) {
		if (build_id_matches(BUILD_ID_PDB, w->build_id, file->build_id))
			return NULL;
		return text_format("%s is of build %s, but the module's is %s", file->path,
				   *file->build_id ? file->build_id : "(none)", w->build_id);
	}
	/* Signing an image changes its checksum, so that counts only where there is no timestamp. */
	bool stamp_differs = recorded->timestamp ? recorded->timestamp != file->timestamp
						 : differs(recorded->checksum, file->checksum);
	if (!stamp_differs && !differs(recorded->image_size, file->image_size))
		return NULL;
	return text_format("%s has size %#" PRIx32 ", timestamp %#" PRIx32 " and checksum %#" PRIx32 ", but %#" PRIx32
			   ", %#" PRIx32 " and %#" PRIx32 " were recorded",
			   file->path, file->image_size, file->timestamp, file->checksum, recorded->image_size,
			   recorded->timestamp, recorded->checksum);
}

static bool has_image_identity(const struct windows_search *w)
{
	return *w->build_id || w->recorded->timestamp || w->recorded->checksum;
}

static bool check_image(struct windows_search *w, const struct pe_file *file)
{
	char *mismatch = image_mismatch(w, file);
	if (mismatch) {
		w->met_other_image = true;
		return refuse(w, mismatch);
	}
	/* Go's images have no identity, and two programs can have one size. */
	if (has_image_identity(w) || !w->recorded->from_recording || w->is_trying_named)
		return true;
	return refuse(w, text_format("%s has no timestamp or checksum to match it by; if it is the right file, name it "
				     "with --binary",
				     file->path));
}

static bool accept_image(void *context, const char *path)
{
	struct windows_search *w = context;
	struct error err;
	struct pe_file *file = pe_file_open(path, &err);
	if (!file)
		return refuse(w, xstrdup(err.text));
	if (!check_image(w, file)) {
		pe_file_close(file);
		return false;
	}
	w->files->image = file;
	return true;
}

/* A file with the right name but the wrong id is tried too, so that its rejection is reported. */
static void try_named(struct windows_search *w, enum named_kind kind, const char *name, const char *build_id,
		      struct search *search)
{
	w->is_trying_named = true;
	vec_each (named, w->named) {
		bool may_be_it = build_id_matches(BUILD_ID_PDB, build_id, named->build_id) ||
				 text_equal(named->path, w->recorded->path) ||
				 strcasecmp(name, path_base_name(named->path)) == 0;
		if (named->kind == kind && may_be_it && !search_is_over(search)) {
			if (!w->is_probing)
				named->was_used = true;
			search_offer(search, named->path);
		}
	}
	w->is_trying_named = false;
}

static void try_attachments(struct windows_search *w, const char *name)
{
	for (size_t i = 0; i < w->recorded->attachment_count && !has_pdb(w); i++) {
		const struct attachment *attachment = &w->recorded->attachments[i];
		if (text_equal_any_case(attachment->file_name, name))
			accept_pdb_bytes(w, attachment->name,
					 cursor_over(attachment->bytes.items, attachment->bytes.count));
	}
}

static void try_symbol_path(struct windows_search *w, const char *name, const char *key, struct search *search)
{
	const char *dot = strrchr(path_base_name(w->recorded->path), '.');
	locate_on_symbol_path(w->locator, &(struct store_request){name, key, dot ? dot + 1 : NULL, w->is_probing},
			      search);
}

static char *with_pdb_extension(const char *path)
{
	const char *name = path_base_name(path), *dot = strrchr(name, '.');
	return text_format("%.*s.pdb", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

static struct search pdb_search(struct windows_search *w)
{
	return (struct search){
		.accept = accept_pdb, .has_enough = has_pdb, .context = w, .failures = &w->files->failures};
}

/* `stated_path` is where the linker put it, or "". */
static void find_pdb(struct windows_search *w, const char *stated_path, const char *build_id)
{
	struct windows_files *files = w->files;
	const char *stated_name = path_base_name(stated_path);
	free(files->pdb_name);
	free(files->pdb_id);
	files->pdb_name = *stated_name ? xstrdup(stated_name) : with_pdb_extension(w->recorded->path);
	files->pdb_id = xstrdup(build_id);

	const char *name = files->pdb_name;
	struct search search = pdb_search(w);
	try_named(w, NAMED_PDB, name, build_id, &search);
	try_attachments(w, name);
	if (files->image)
		locate_beside(w->locator, files->image->path, name, &search);
	locate_nearby(w->locator, &w->recorded->paths, name, &search);
	if (stated_name != stated_path)
		locate_windows_path(stated_path, &search);
	try_symbol_path(w, name, build_id, &search);
}

static void find_image(struct windows_search *w)
{
	const struct recorded_image *recorded = w->recorded;
	const char *name = path_base_name(recorded->path);
	/* With a PDB at hand, an image is not worth a download. */
	bool asks_stores = recorded->timestamp && recorded->image_size && !has_pdb(w);
	AUTO_FREE char *key = asks_stores
				      ? text_format("%08" PRIX32 "%" PRIx32, recorded->timestamp, recorded->image_size)
				      : xstrdup("");
	struct search search = {.accept = accept_image, .context = w, .failures = &w->files->failures};
	try_named(w, NAMED_PE, name, w->build_id, &search);
	locate_nearby(w->locator, &recorded->paths, name, &search);
	vec_each (named, w->named)
		if (w->is_probing && named->kind == NAMED_PDB)
			locate_beside(w->locator, named->path, name, &search);
	try_symbol_path(w, name, key, &search);
}

static void find_named_pdb(struct windows_search *w)
{
	AUTO_FREE char *name = with_pdb_extension(w->recorded->path);
	struct search search = pdb_search(w);
	try_named(w, NAMED_PDB, name, "", &search);
}

static bool needs_image(const struct windows_search *w)
{
	if (text_ends_with_any_case(w->recorded->path, ".pdb"))
		return false;
	/* MinGW's PDBs have only publics, and its images the rest. */
	return !has_pdb(w) || pdb_facts_of(w->files->pdb)->has_only_publics;
}

static bool names_native_pdb(const struct pe_file *image)
{
	return *image->build_id && *image->pdb_path && !image->has_portable_pdb;
}

static enum module_match verdict(const struct windows_search *w)
{
	const struct windows_files *files = w->files;
	if (!files->pdb && !files->image)
		return w->met_other_pdb || w->met_other_image ? MATCH_MISMATCHED : MATCH_NONE;
	if (!files->pdb && w->met_other_pdb)
		return MATCH_MISMATCHED;
	/* A timestamp vouches for a PDB only through the image. */
	bool is_verified = files->image ? has_image_identity(w) : *w->build_id;
	return is_verified ? MATCH_VERIFIED : MATCH_UNVERIFIED;
}

void windows_files_find(struct windows_files *files, const struct locator *locator, const named_file_vec *named,
			const struct recorded_image *recorded)
{
	struct windows_search w = {locator, named, recorded, .files = files,
				   .build_id = build_id_is_of_pdb(recorded->build_id) ? recorded->build_id : ""};
	if (*w.build_id)
		find_pdb(&w, recorded->pdb_path, w.build_id);
	if (needs_image(&w))
		find_image(&w);
	if (!files->pdb && files->image && names_native_pdb(files->image))
		find_pdb(&w, files->image->pdb_path, files->image->build_id);
	if (!files->image && !*w.build_id)
		find_named_pdb(&w);
	files->match = verdict(&w);
}

bool windows_files_find_x86_code(struct windows_files *files, const struct locator *locator,
				 const named_file_vec *named, const struct recorded_image *recorded)
{
	struct windows_search w = {locator,
				   named,
				   recorded,
				   .files = files,
				   .is_probing = true,
				   .build_id = build_id_is_of_pdb(recorded->build_id) ? recorded->build_id : ""};
	find_image(&w);
	if (!files->image || files->image->machine != EM_386)
		return false;
	vec_each (file, named)
		if (text_equal(file->path, files->image->path))
			file->was_used = true;
	w.is_probing = false;
	if (names_native_pdb(files->image))
		find_pdb(&w, files->image->pdb_path, files->image->build_id);
	return true;
}

struct pe_file *windows_files_find_image(const struct windows_files *found, const struct locator *locator,
					 const named_file_vec *named, const struct recorded_image *recorded)
{
	struct windows_files files = {0};
	struct windows_search w = {locator, named, recorded, .files = &files,
				   .build_id = found->pdb_id ? found->pdb_id : ""};
	if (!*w.build_id)
		return NULL;
	struct search search = {.accept = accept_image, .context = &w, .failures = &files.failures};
	locate_beside(locator, found->pdb_path, path_base_name(recorded->path), &search);
	if (!files.image)
		find_image(&w);
	struct pe_file *image = files.image;
	files.image = NULL;
	windows_files_deinit(&files);
	return image;
}

void windows_files_deinit(struct windows_files *files)
{
	pe_file_close(files->image);
	if (files->pdb)
		pdb_close(files->pdb);
	file_unmap(&files->pdb_bytes);
	free(files->pdb_path);
	free(files->pdb_name);
	free(files->pdb_id);
	string_list_deinit(&files->failures);
	*files = (struct windows_files){0};
}
