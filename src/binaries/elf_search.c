#include "binaries/elf_search.h"

#include <elf.h>
#include <zlib.h>

#include "base/build_id.h"
#include "base/os/process.h"
#include "binaries/windows_search.h"
#include "locate/debuginfod.h"
#include "locate/elf_paths.h"
#include "locate/symbol_path.h"
#include "locate/symbol_stores.h"
#include "objects/dwarf/dwarf.h"
#include "objects/elf/compressed_elf.h"

#define DELETED_SUFFIX " (deleted)"

enum richness { HAS_NOTHING, HAS_SYMBOL_TABLE, HAS_DWARF };

/* One run of file_search_find. */
struct hunt {
	const struct file_search *search;
	const struct file_request *request;
	struct module_files *files;
	char *build_id; /* as recorded, until a file gives it in full */
	bool is_trying_named;
};

static void add_symbol_path(string_list *folders, const char *symbol_path)
{
	place_list places = {0};
	place_list_parse(&places, symbol_path);
	vec_each (place, &places)
		if (place->kind != PLACE_SERVER && *place->location)
			vec_push(folders, xstrdup(place->location));
	place_list_deinit(&places);
}

bool named_file_identify(struct named_file *named, struct error *err)
{
	struct elf_file *file = compressed_elf_open(named->path, err);
	named->kind = NAMED_ELF;
	named->build_id = file ? xstrdup(file->build_id) : windows_file_identify(named->path, &named->kind);
	elf_file_close(file);
	if (!named->build_id && err->kind == ERR_UNSUPPORTED)
		return error_set(err, ERR_UNSUPPORTED, "%s: not an ELF file, a Windows image or a PDB", named->path);
	return named->build_id;
}

bool file_search_init(struct file_search *search, const struct symbolize_options *options, struct error *err)
{
	*search = (struct file_search){.options = options, .symbol_path = symbol_path_create(&options->symbol_paths)};
	vec_each (path, &options->symbol_paths)
		add_symbol_path(&search->folders, *path);
	static const char *const variables[] = {"PPROF_BINARY_PATH", "_NT_SYMBOL_PATH"};
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *value = process_environment(variables[i]);
		if (value)
			add_symbol_path(&search->folders, value);
	}
	if (options->symfs)
		vec_push(&search->debug_roots, path_join(options->symfs, "usr/lib/debug"));
	vec_push(&search->debug_roots, xstrdup("/usr/lib/debug"));

	const char *cache = process_environment("PERF_BUILDID_DIR");
	const char *home = process_environment("HOME");
	if (cache || home)
		search->perf_cache = cache ? xstrdup(cache) : path_join(home, ".debug");

	search->debuginfod = debuginfod_create();
	search->named = xcalloc(options->binaries.count, sizeof *search->named);
	if (options->symfs && file_status_of(options->symfs).kind != FILE_DIRECTORY)
		return error_set(err, ERR_NOT_FOUND, "--symfs: %s is not a folder", options->symfs);
	for (size_t i = 0; i < options->binaries.count; i++) {
		search->named[i].path = options->binaries.items[i];
		if (!named_file_identify(&search->named[i], err))
			return error_prefix(err, "--binary");
	}
	return true;
}

void file_search_deinit(struct file_search *search)
{
	for (size_t i = 0; i < search->options->binaries.count; i++)
		free(search->named[i].build_id);
	free(search->named);
	symbol_path_destroy(search->symbol_path);
	string_list_deinit(&search->folders);
	string_list_deinit(&search->debug_roots);
	free(search->perf_cache);
	debuginfod_destroy(search->debuginfod);
}

static enum richness richness_of(const struct elf_file *file)
{
	if (file && dwarf_source_present(file))
		return HAS_DWARF;
	return file && elf_file_section_of_type(file, SHT_SYMTAB) ? HAS_SYMBOL_TABLE : HAS_NOTHING;
}

static enum richness richness_so_far(const struct module_files *files)
{
	return richness_of(files->debug ? files->debug : files->binary);
}

static bool is_over(const struct hunt *hunt)
{
	return hunt->files->binary && (hunt->request->binary_only || richness_so_far(hunt->files) == HAS_DWARF);
}

/* Takes over a file of the right build. */
static void keep(struct hunt *hunt, struct elf_file *file)
{
	struct module_files *files = hunt->files;
	free(hunt->build_id);
	hunt->build_id = xstrdup(file->build_id);
	if (!files->binary && !elf_file_is_debug_only(file)) {
		files->binary = file;
		if (richness_of(files->debug) <= richness_of(file)) {
			elf_file_close(files->debug);
			files->debug = NULL;
		}
	} else if (richness_of(file) > richness_so_far(files)) {
		elf_file_close(files->debug);
		files->debug = file;
	} else {
		elf_file_close(file);
	}
}

/* A recording names its host's architecture, on which 32-bit programs run too. */
static uint16_t machine_family(uint16_t machine)
{
	switch (machine) {
	case EM_386:
		return EM_X86_64;
	case EM_ARM:
		return EM_AARCH64;
	case EM_PPC:
		return EM_PPC64;
	default:
		return machine;
	}
}

/* Another inode alone proves nothing: an overlay file system shows the recorder a different one than it shows us. */
static bool has_replaced_recorded_file(const struct file_request *request, const struct elf_file *file)
{
	bool is_at_recorded_path = false;
	vec_each (path, &request->paths)
		is_at_recorded_path |= files_are_same(*path, file->path);
	if (!is_at_recorded_path || !request->inode || file->status.modified_nanos <= request->recorded_nanos)
		return false;
	if (request->is_generated) /* the next `perf inject --jit` for that pid writes over it in place */
		return true;
	if (file->status.inode != request->inode)
		return request->recorded_nanos != 0;
	uint32_t generation = file_generation(file->path);
	return generation && request->generation && generation != (uint32_t)request->generation;
}

/* NULL if the file may be used. */
static char *describe_mismatch(const struct hunt *hunt, const struct elf_file *file)
{
	if (*hunt->build_id && !build_ids_match(hunt->build_id, file->build_id))
		return text_format("%s has %s%s, but %s was recorded", file->path,
				   *file->build_id ? "build id " : "no build id", file->build_id, hunt->build_id);
	uint16_t machine = hunt->request->machine;
	if (!*hunt->build_id && machine && machine_family(machine) != machine_family(file->machine))
		return text_format("%s is for another architecture than was recorded", file->path);
	if (!*hunt->build_id && !hunt->is_trying_named && has_replaced_recorded_file(hunt->request, file))
		return text_format("%s was replaced after the recording", file->path);
	return NULL;
}

static bool try_path(struct hunt *hunt, const char *path)
{
	struct module_files *files = hunt->files;
	if (file_status_of(path).kind != FILE_REGULAR)
		return false;
	struct error err;
	struct elf_file *file = compressed_elf_open(path, &err);
	char *rejection = file ? describe_mismatch(hunt, file) : xstrdup(err.text);
	if (file && !rejection) {
		keep(hunt, file);
		return true;
	}
	if (file && files->match == MATCH_NONE) {
		files->match = MATCH_MISMATCHED;
		free(files->rejection);
		files->rejection = NULL;
	}
	if (files->rejection)
		free(rejection);
	else
		files->rejection = rejection;
	elf_file_close(file);
	return false;
}

static char *without_deleted_suffix(const char *path)
{
	return xstrndup(path, strlen(path) - (text_ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0));
}

static bool has_requested_name(const struct hunt *hunt, const char *path)
{
	vec_each (recorded, &hunt->request->paths) {
		AUTO_FREE char *original = without_deleted_suffix(*recorded);
		if (text_equal(path_base_name(original), path_base_name(path)))
			return true;
	}
	return false;
}

/* A file with the right name but the wrong id is tried too, so that its rejection is the one reported. */
static void try_named_files(struct hunt *hunt)
{
	hunt->is_trying_named = true;
	for (size_t i = 0; i < hunt->search->options->binaries.count; i++) {
		struct named_file *named = &hunt->search->named[i];
		if (named->kind == NAMED_ELF &&
		    (build_ids_match(hunt->build_id, named->build_id) || has_requested_name(hunt, named->path)) &&
		    try_path(hunt, named->path))
			named->was_used = true;
	}
	hunt->is_trying_named = false;
}

static char *path_in_process(const struct file_request *request, const char *path)
{
	return request->pid > 0 && *path == '/' ? text_format("/proc/%d/root%s", request->pid, path) : NULL;
}

/* The pid may now be another process's, so its file must be the very one that was recorded. */
static void try_inode_in_process(struct hunt *hunt, const char *path)
{
	const struct file_request *request = hunt->request;
	AUTO_FREE char *inside = path_in_process(request, path);
	if (!inside || !request->inode || file_status_of(inside).inode != request->inode ||
	    files_are_same(inside, path))
		return;
	uint32_t generation = file_generation(inside);
	if (!generation || !request->generation || generation == (uint32_t)request->generation)
		try_path(hunt, inside);
}

/* Another build there is not worth a message: the pid may now be another process's. */
static void try_id_in_process(struct hunt *hunt)
{
	string_list paths = {0};
	vec_each (path, &hunt->request->paths) {
		char *inside = path_in_process(hunt->request, *path);
		if (inside)
			vec_push(&paths, inside);
	}
	if (paths.count) /* this leads to a program even after it was deleted */
		vec_push(&paths, text_format("/proc/%d/exe", hunt->request->pid));
	for (size_t i = 0; i < paths.count && !hunt->files->binary; i++) {
		struct error ignored;
		struct elf_file *file = elf_file_open(paths.items[i], &ignored);
		if (file && build_ids_match(hunt->build_id, file->build_id))
			keep(hunt, file);
		else
			elf_file_close(file);
	}
	string_list_deinit(&paths);
}

static void try_download(struct hunt *hunt, const char *kind)
{
	struct elf_file *file =
		debuginfod_fetch(hunt->search->debuginfod, hunt->build_id, kind, &hunt->files->download_failure);
	if (file)
		keep(hunt, file);
}

static void download_what_is_missing(struct hunt *hunt)
{
	const struct file_request *request = hunt->request;
	const struct module_files *files = hunt->files;
	if (request->local_only || !*hunt->build_id)
		return;
	if (!request->binary_only && !hunt->search->options->host_names_only && richness_so_far(files) != HAS_DWARF)
		try_download(hunt, "debuginfo");
	/* Kernel code is placed by its symbols, so its debug file is enough. */
	if (!files->binary && !(request->named_only && files->debug))
		try_download(hunt, "executable");
}

/* Without a recorded id, the first binary found is taken for the right one. */
static void guess_binary(struct hunt *hunt)
{
	try_named_files(hunt);
	vec_each (path, &hunt->request->paths)
		if (!hunt->files->binary && !hunt->search->options->symfs)
			try_inode_in_process(hunt, *path);
	string_list paths = {0};
	vec_each (path, &hunt->request->paths) /* what now stands where a file was deleted is another file */
		if (!hunt->request->named_only && !text_ends_with(*path, DELETED_SUFFIX))
			add_likely_paths(hunt->search, *path, &paths);
	for (size_t i = 0; i < paths.count && !hunt->files->binary; i++)
		try_path(hunt, paths.items[i]);
	string_list_deinit(&paths);
}

static void find_by_id(struct hunt *hunt)
{
	try_named_files(hunt);
	string_list paths = {0};
	vec_each (recorded, &hunt->request->paths) {
		AUTO_FREE char *path = without_deleted_suffix(*recorded);
		add_likely_paths(hunt->search, path, &paths);
		add_possible_paths(hunt->search, path, hunt->build_id, &paths);
	}
	for (size_t i = 0; i < paths.count && !is_over(hunt); i++)
		try_path(hunt, paths.items[i]);
	try_id_in_process(hunt);
	size_t tried = paths.count;
	if (!is_over(hunt)) /* only now, as a binary may have given the id in full */
		add_paths_by_id(hunt->search, hunt->build_id, &paths);
	for (size_t i = tried; i < paths.count && !is_over(hunt); i++)
		try_path(hunt, paths.items[i]);
	string_list_deinit(&paths);
}

static void add_link_paths(const struct file_search *search, const char *binary, const char *name, string_list *paths)
{
	AUTO_FREE char *folder = path_directory(binary);
	vec_push(paths, path_join(folder, name));
	vec_push(paths, text_format("%s/.debug/%s", folder, name));
	vec_each (root, &search->debug_roots)
		vec_push(paths, text_format("%s%s/%s", *root, folder, name));
}

/* Keeps the file if it has the binary's build id or, where there is none, the checksum in the binary's link. */
static bool try_linked_path(struct hunt *hunt, const char *path, uint32_t checksum)
{
	struct error ignored;
	struct elf_file *file = elf_file_open(path, &ignored);
	bool matches = file && (*hunt->build_id ? build_ids_match(hunt->build_id, file->build_id)
						: crc32_z(0, file->bytes.data, file->bytes.size) == checksum);
	if (matches)
		keep(hunt, file);
	else
		elf_file_close(file);
	return matches;
}

static void follow_debug_link(struct hunt *hunt)
{
	const struct file_search *search = hunt->search;
	const struct elf_file *binary = hunt->files->binary;
	const struct elf_section *section = binary ? elf_file_section(binary, ".gnu_debuglink") : NULL;
	if (!section || is_over(hunt))
		return;
	struct cursor link = section->data;
	const char *name = path_base_name(cursor_string(&link));
	cursor_skip(&link, -link.pos % 4);
	uint32_t checksum = cursor_u32(&link);
	if (link.failed)
		return;
	for (size_t i = 0; i < search->options->binaries.count; i++)
		if (!*search->named[i].build_id && try_linked_path(hunt, search->named[i].path, checksum))
			search->named[i].was_used = true;

	string_list paths = {0};
	AUTO_FREE char *real_path = path_resolve(binary->path);
	add_link_paths(search, real_path ? real_path : binary->path, name, &paths);
	vec_each (recorded, &hunt->request->paths)
		add_link_paths(search, *recorded, name, &paths);
	vec_each (folder, &search->folders)
		vec_push(&paths, path_join(*folder, name));
	vec_each (folder, &search->options->input_folders)
		vec_push(&paths, path_join(*folder, name));
	for (size_t i = 0; i < paths.count && !is_over(hunt); i++)
		try_linked_path(hunt, paths.items[i], checksum);
	string_list_deinit(&paths);
}

struct file_request file_request_for(const struct profile *profile, const struct module *module)
{
	return (struct file_request){.build_id = profile_text(profile, module->build_id),
				     .machine = module->code.machine,
				     .inode = module->host.inode,
				     .generation = module->host.generation,
				     .pid = module->host.pid,
				     .recorded_nanos = module->host.recorded_nanos,
				     .is_generated = module->host.is_generated};
}

void file_search_find(const struct file_search *search, const struct file_request *request, struct module_files *files)
{
	*files = (struct module_files){0};
	struct hunt hunt = {search, request, files, xstrdup(request->build_id), false};
	if (!*hunt.build_id)
		guess_binary(&hunt);
	if (*hunt.build_id)
		find_by_id(&hunt);
	follow_debug_link(&hunt);
	download_what_is_missing(&hunt);
	if (files->binary || files->debug)
		files->match = *request->build_id ? MATCH_VERIFIED : MATCH_UNVERIFIED;
	free(hunt.build_id);
}

void module_files_deinit(struct module_files *files)
{
	elf_file_close(files->binary);
	elf_file_close(files->debug);
	free(files->rejection);
	free(files->download_failure);
	*files = (struct module_files){0};
}

/* A DWARF 5 supplement has a checksum in place of a build id. */
static bool is_supplement(const struct elf_file *file, const char *id)
{
	const struct elf_section *section = elf_file_section(file, ".debug_sup");
	if (!section)
		return build_ids_match(id, file->build_id);
	struct cursor header = cursor_at(section->data, 2);
	bool is_supplementary = cursor_u8(&header);
	cursor_string(&header);
	struct cursor checksum = cursor_split(&header, cursor_uleb(&header));
	AUTO_FREE char *own_id = text_hex(checksum.data, checksum.size);
	return is_supplementary && build_ids_match(id, own_id);
}

struct elf_file *file_search_supplement(const struct file_search *search, const struct elf_file *from, const char *path,
					const char *build_id)
{
	for (size_t i = 0; i < search->options->binaries.count; i++) {
		struct error ignored;
		struct elf_file *file = elf_file_open(search->named[i].path, &ignored);
		if (file && is_supplement(file, build_id)) {
			search->named[i].was_used = true;
			return file;
		}
		elf_file_close(file);
	}
	string_list paths = {0};
	AUTO_FREE char *real_path = path_resolve(from->path);
	AUTO_FREE char *folder = path_directory(real_path ? real_path : from->path);
	vec_push(&paths, path_under(folder, path));
	vec_push(&paths, path_join(folder, path_base_name(path)));
	add_likely_paths(search, path, &paths);
	add_possible_paths(search, path, build_id, &paths);
	add_paths_by_id(search, build_id, &paths);
	struct elf_file *found = NULL;
	for (size_t i = 0; i < paths.count && !found; i++) {
		struct error ignored;
		struct elf_file *file = elf_file_open(paths.items[i], &ignored);
		if (file && is_supplement(file, build_id))
			found = file;
		else
			elf_file_close(file);
	}
	string_list_deinit(&paths);
	AUTO_FREE char *failure = NULL; /* the caller tells that the file is missing */
	return found ? found : debuginfod_fetch(search->debuginfod, build_id, "debuginfo", &failure);
}
