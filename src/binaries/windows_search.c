#include "binaries/windows_search.h"

#include <inttypes.h>
#include <strings.h>

#include "locate/symbol_stores.h"

enum { GUID_DIGITS = 32, MAX_AGE_DIGITS = 8 };

struct hunt {
	const struct image *image;
	const struct module *module;
	const char *build_id; /* the module's, if it is a PDB's; else "" */
	struct pe_files *files;
	bool is_named; /* the file being tried is from --binary */
};

typedef bool file_taker(void *hunt, const char *path);

char *windows_file_identify(const char *path, enum named_kind *kind)
{
	struct mapped_file file;
	struct error ignored;
	if (!file_map(path, &file, &ignored))
		return NULL;
	char *build_id = NULL;
	struct cursor bytes = cursor_over(file.data, file.size);
	*kind = pdb_probe(bytes) ? NAMED_PDB : NAMED_PE;
	if (*kind == NAMED_PDB) {
		struct pdb *pdb = pdb_open(bytes, &ignored);
		build_id = pdb ? pdb_identity_text(&pdb_facts_of(pdb)->identity) : xstrdup("");
		if (pdb)
			pdb_close(pdb);
	} else if (pe_probe(bytes)) {
		struct pe_file *image = pe_file_open(path, &ignored);
		build_id = xstrdup(image ? image->build_id : "");
		pe_file_close(image);
	}
	file_unmap(&file);
	return build_id;
}

/* Other tools put other things there: Go, the file's name and time. */
static bool is_pdb_identity(const char *id)
{
	size_t length = strlen(id);
	return length > GUID_DIGITS && length <= GUID_DIGITS + MAX_AGE_DIGITS &&
	       strspn(id, "0123456789abcdefABCDEF") == length;
}

/* A PDB whose age is 0 fits any. */
static bool identities_match(const char *wanted, const char *found)
{
	if (!*wanted || !*found || strncasecmp(wanted, found, GUID_DIGITS) != 0)
		return false;
	uint64_t age = strtoull(found + GUID_DIGITS, NULL, 16);
	return !age || age == strtoull(wanted + GUID_DIGITS, NULL, 16);
}

static bool note_trouble(struct hunt *hunt, bool is_mismatch, const char *format, ...) PRINTF_LIKE(3);

static bool note_trouble(struct hunt *hunt, bool is_mismatch, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = text_vformat(format, args);
	va_end(args);
	if (is_mismatch && hunt->files->match != MATCH_VERIFIED)
		hunt->files->match = MATCH_MISMATCHED;
	string_list_add_new(&hunt->files->troubles, text);
	return false;
}

static bool check_pdb(struct hunt *hunt, const char *path, const struct pdb_facts *facts)
{
	const char *wanted = hunt->files->pdb_id;
	AUTO_FREE char *found = pdb_identity_text(&facts->identity);
	if (wanted && !identities_match(wanted, found))
		return note_trouble(hunt, true, "%s is of build %s, but the module's is %s", path, found, wanted);
	uint32_t size = hunt->module->pe.image_size;
	if (facts->assumed_image_size && size && facts->assumed_image_size != size)
		return note_trouble(hunt, false,
				    "%s has no section headers, and its sections do not add up to the image", path);
	return true;
}

static bool take_pdb_bytes(struct hunt *hunt, const char *path, struct cursor bytes)
{
	struct error err;
	struct pdb *pdb = pdb_open(bytes, &err);
	if (!pdb)
		return note_trouble(hunt, false, "%s: %s", path, err.text);
	if (!check_pdb(hunt, path, pdb_facts_of(pdb))) {
		pdb_close(pdb);
		return false;
	}
	hunt->files->pdb = pdb;
	hunt->files->pdb_path = xstrdup(path);
	return true;
}

static bool take_pdb(void *context, const char *path)
{
	struct hunt *hunt = context;
	struct mapped_file *file = &hunt->files->pdb_bytes;
	struct error err;
	if (!file_map(path, file, &err))
		return note_trouble(hunt, false, "%s", err.text);
	if (take_pdb_bytes(hunt, path, cursor_over(file->data, file->size)))
		return true;
	file_unmap(file);
	return false;
}

static bool try_attached(struct hunt *hunt, const char *name)
{
	vec_each (attachment, &hunt->image->context->profile->attachments)
		if (text_equal_any_case(attachment->file_name, name) &&
		    take_pdb_bytes(hunt, attachment->name,
				   cursor_over(attachment->bytes.items, attachment->bytes.count)))
			return true;
	return false;
}

static bool differs(uint32_t recorded, uint32_t found)
{
	return recorded && recorded != found;
}

static bool has_image_identity(const struct hunt *hunt)
{
	return *hunt->build_id || hunt->module->pe.timestamp || hunt->module->pe.checksum;
}

static bool check_image(struct hunt *hunt, const struct pe_file *file)
{
	const struct module *module = hunt->module;
	if (*hunt->build_id)
		return identities_match(hunt->build_id, file->build_id) ||
		       note_trouble(hunt, true, "%s is of build %s, but the module's is %s", file->path,
				    *file->build_id ? file->build_id : "(none)", hunt->build_id);
	/* A timestamp settles it: signing an image changes its checksum. */
	if (differs(module->pe.image_size, file->image_size) || differs(module->pe.timestamp, file->timestamp) ||
	    (!module->pe.timestamp && differs(module->pe.checksum, file->checksum)))
		return note_trouble(hunt, true,
				    "%s has size %#" PRIx32 ", timestamp %#" PRIx32 " and checksum %#" PRIx32
				    ", but %#" PRIx32 ", %#" PRIx32 " and %#" PRIx32 " were recorded",
				    file->path, file->image_size, file->timestamp, file->checksum,
				    module->pe.image_size, module->pe.timestamp, module->pe.checksum);
	/* Go's images have no identity, and two programs can have one size. */
	return has_image_identity(hunt) || !module->from_recording || hunt->is_named ||
	       note_trouble(
		       hunt, false,
		       "%s has no timestamp or checksum to match it by; if it is the right file, name it with --binary",
		       file->path);
}

static bool take_image(void *context, const char *path)
{
	struct hunt *hunt = context;
	struct error err;
	struct pe_file *file = pe_file_open(path, &err);
	if (file ? check_image(hunt, file) : note_trouble(hunt, false, "%s", err.text)) {
		hunt->files->image = file;
		return true;
	}
	pe_file_close(file);
	return false;
}

/* A file with the right name but the wrong id is tried too, so that its rejection is reported. */
static bool try_named(struct hunt *hunt, const char *name, const char *build_id, enum named_kind kind, file_taker *take)
{
	const struct file_search *search = &hunt->image->context->search;
	bool found = false;
	hunt->is_named = true;
	for (size_t i = 0; i < search->options->binaries.count && !found; i++) {
		struct named_file *named = &search->named[i];
		bool is_own_path = text_equal(named->path, image_text(hunt->image, hunt->module->path));
		if (named->kind != kind || !(identities_match(build_id, named->build_id) || is_own_path ||
					     strcasecmp(name, path_base_name(named->path)) == 0))
			continue;
		named->was_used = true;
		found = take(hunt, named->path);
	}
	hunt->is_named = false;
	return found;
}

static bool try_in(struct hunt *hunt, const char *folder, const char *path, file_taker *take)
{
	AUTO_FREE char *found = *path ? path_find_any_case(folder, path) : NULL;
	return found && take(hunt, found);
}

static bool try_beside(struct hunt *hunt, const char *neighbour, const char *name, file_taker *take)
{
	AUTO_FREE char *path = text_format("%.*s%s", (int)(path_base_name(neighbour) - neighbour), neighbour, name);
	return try_in(hunt, NULL, path, take);
}

static bool try_local(struct hunt *hunt, const char *name, file_taker *take)
{
	const struct symbolize_options *options = hunt->image->context->options;
	vec_each (folder, &options->input_folders)
		if (try_in(hunt, *folder, name, take))
			return true;
	vec_each (path, &hunt->image->paths)
		if (try_beside(hunt, *path, name, take))
			return true;
	return options->symfs && try_in(hunt, options->symfs, name, take);
}

static bool try_symbol_path(struct hunt *hunt, const char *name, const char *key, file_taker *take)
{
	const char *dot = strrchr(path_base_name(image_text(hunt->image, hunt->module->path)), '.');
	struct store_request request = {name, key, dot ? dot + 1 : NULL, take, hunt};
	return symbol_path_find(hunt->image->context->search.symbol_path, &request, &hunt->files->troubles);
}

static char *with_pdb_extension(const char *path)
{
	const char *name = path_base_name(path), *dot = strrchr(name, '.');
	return text_format("%.*s.pdb", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

/* `stated_path` is where the linker put it, or "". */
static bool find_pdb(struct hunt *hunt, const char *stated_path, const char *build_id)
{
	struct pe_files *files = hunt->files;
	free(files->pdb_name);
	free(files->pdb_id);
	char *name = *path_base_name(stated_path) ? xstrdup(path_base_name(stated_path))
						  : with_pdb_extension(image_text(hunt->image, hunt->module->path));
	files->pdb_name = name;
	files->pdb_id = xstrdup(build_id);
	return try_named(hunt, name, build_id, NAMED_PDB, take_pdb) || try_attached(hunt, name) ||
	       (files->image && try_beside(hunt, files->image->path, name, take_pdb)) ||
	       try_local(hunt, name, take_pdb) ||
	       (path_base_name(stated_path) != stated_path && try_in(hunt, NULL, stated_path, take_pdb)) ||
	       try_symbol_path(hunt, name, build_id, take_pdb);
}

static bool find_image(struct hunt *hunt)
{
	const struct module *module = hunt->module;
	const char *name = path_base_name(image_text(hunt->image, module->path));
	/* With a PDB at hand, an image is not worth a download. */
	AUTO_FREE char *key =
		module->pe.timestamp && module->pe.image_size && !hunt->files->pdb
			? text_format("%08" PRIX32 "%" PRIx32, module->pe.timestamp, module->pe.image_size)
			: xstrdup("");
	return try_named(hunt, name, hunt->build_id, NAMED_PE, take_image) || try_local(hunt, name, take_image) ||
	       try_symbol_path(hunt, name, key, take_image);
}

void pe_files_find(const struct image *image, struct pe_files *files)
{
	const struct module *module = image->module;
	const char *build_id = image_text(image, module->build_id);
	struct hunt hunt = {image, module, is_pdb_identity(build_id) ? build_id : "", files, false};
	if (*hunt.build_id && find_pdb(&hunt, image_text(image, module->pe.pdb_name), hunt.build_id))
		files->match = MATCH_VERIFIED;
	/* MinGW's PDBs have only publics, and its images the rest. */
	bool path_is_pdb = text_ends_with_any_case(image_text(image, module->path), ".pdb");
	if (!path_is_pdb && (!files->pdb || pdb_facts_of(files->pdb)->has_only_publics) && find_image(&hunt)) {
		const struct pe_file *file = files->image;
		bool was_mismatched = files->match == MATCH_MISMATCHED && files->pdb_id;
		files->match = MATCH_NONE;
		if (!files->pdb && *file->build_id && *file->pdb_path && !file->has_portable_pdb)
			find_pdb(&hunt, file->pdb_path, file->build_id);
		if (files->pdb || (files->match == MATCH_NONE && !was_mismatched))
			files->match = has_image_identity(&hunt) ? MATCH_VERIFIED : MATCH_UNVERIFIED;
		else
			files->match = MATCH_MISMATCHED;
	} else if (!files->pdb_id) {
		AUTO_FREE char *name = with_pdb_extension(image_text(image, module->path));
		if (try_named(&hunt, name, "", NAMED_PDB, take_pdb))
			files->match = MATCH_UNVERIFIED;
	}
}

void pe_files_deinit(struct pe_files *files)
{
	pe_file_close(files->image);
	if (files->pdb)
		pdb_close(files->pdb);
	file_unmap(&files->pdb_bytes);
	free(files->pdb_path);
	free(files->pdb_name);
	free(files->pdb_id);
	string_list_deinit(&files->troubles);
}
