#include "binaries/binaries.h"

#include "base/os/thread.h"
#include "binaries/embedded_split.h"
#include "binaries/mapping_check.h"
#include "binaries/return_check.h"
#include "binaries/vdso.h"
#include "locate/elf_paths.h"
#include "locate/server_list.h"

struct binary {
	struct binaries *owner;
	uint32_t number;
	struct host_hints first_hints;
	struct binary *next_copy; /* of the same build */

	struct mutex lock; /* guards the rest */
	unsigned holders;
	struct elf_search elf;
	struct windows_files *windows; /* NULL until searched for */
	struct binary_code *code;      /* NULL until asked for */
};

struct binaries {
	struct locator locator;
	named_file_vec named;
	struct symbol_archives archives;
	struct embedded_libraries *embedded;
	const char *named_kallsyms;
	struct kallsyms_files *kallsyms;
	struct read_ahead *read_ahead;
	bool skips_debug_downloads;

	struct mutex lock; /* guards the rest */
	struct intern_table identities;
	VEC(struct binary *) list; /* one for each identity */
	struct intern_table builds;
	VEC(struct binary *) copies; /* for each build, the first of a chain */
};

static bool open_named(struct binaries *binaries, const struct binaries_settings *settings, struct error *err)
{
	vec_each (path, &settings->named) {
		bool is_archive = !settings->names_operands && file_is_archive(*path);
		if (is_archive)
			vec_push(&binaries->locator.named_archives, *path);
		if (!(is_archive ? symbol_archives_open(&binaries->archives, *path, err)
				 : named_files_add(&binaries->named, *path, err)))
			return false;
	}
	return true;
}

/* As with a folder that is not there, the run goes on without an archive that cannot be used. */
static void open_symbol_path_archives(struct binaries *binaries)
{
	struct error err;
	vec_each (place, &binaries->locator.places)
		if (place->kind != PLACE_SERVER && file_is_archive(place->location) &&
		    !symbol_archives_open(&binaries->archives, place->location, &err))
			vec_push(&binaries->archives.problems,
				 text_format("%s; symbols in it may be missing", err.text));
}

static bool check_named(struct binaries *binaries, const struct binaries_settings *settings, struct error *err)
{
	const char *symfs = settings->places.symfs;
	if (symfs && file_status_of(symfs).kind != FILE_DIRECTORY)
		return error_set(err, ERR_NOT_FOUND, "--symfs: %s is not a folder", symfs);
	if (!open_named(binaries, settings, err))
		return settings->names_operands ? false : error_prefix(err, "--binary");
	return !settings->kallsyms || kallsyms_files_get(binaries->kallsyms, settings->kallsyms, err) ||
	       error_prefix(err, "--kallsyms");
}

struct binaries *binaries_create(const struct binaries_settings *settings, struct error *err)
{
	struct binaries *binaries = xmalloc(sizeof *binaries);
	*binaries = (struct binaries){.named_kallsyms = settings->kallsyms,
				      .kallsyms = kallsyms_files_create(),
				      .skips_debug_downloads = settings->skips_debug_downloads};
	locator_init(&binaries->locator, &settings->places);
	binaries->read_ahead = read_ahead_create(&binaries->locator, binaries->kallsyms);
	mutex_init(&binaries->lock);
	binaries->archives.files = &binaries->locator.archived;
	if (!check_named(binaries, settings, err)) {
		unpacker_restore_error(&binaries->archives.unpacker, err);
		binaries_destroy(binaries);
		return NULL;
	}
	open_symbol_path_archives(binaries);
	binaries->embedded = embedded_libraries_create(&binaries->locator, &binaries->named);
	return binaries;
}

static void close_files(struct binary *binary)
{
	binary_code_destroy(binary->code);
	binary->code = NULL;
	elf_search_deinit(&binary->elf);
	if (binary->windows)
		windows_files_deinit(binary->windows);
	free(binary->windows);
	binary->windows = NULL;
}

void binaries_destroy(struct binaries *binaries)
{
	if (!binaries)
		return;
	read_ahead_destroy(binaries->read_ahead);
	vec_each (binary, &binaries->list) {
		close_files(*binary);
		mutex_deinit(&(*binary)->lock);
		free(*binary);
	}
	vec_free(&binaries->list);
	intern_table_deinit(&binaries->identities);
	vec_free(&binaries->copies);
	intern_table_deinit(&binaries->builds);
	mutex_deinit(&binaries->lock);
	kallsyms_files_destroy(binaries->kallsyms);
	embedded_libraries_destroy(binaries->embedded);
	named_files_deinit(&binaries->named);
	locator_deinit(&binaries->locator);
	symbol_archives_deinit(&binaries->archives);
	free(binaries);
}

void binaries_add_input_folder(struct binaries *binaries, const char *folder)
{
	locator_add_input_folder(&binaries->locator, folder);
}

char *binaries_find_jit_file(const struct binaries *binaries, const char *recorded, const char *beside)
{
	char *found = NULL;
	locate_jit_file(&binaries->locator, recorded, beside,
			&(struct search){.accept = search_copy_path, .context = &found});
	return found;
}

const char *binaries_place_mapping(const struct binaries *binaries, const char *path, uint64_t offset, uint64_t size,
				   uint64_t *start)
{
	return embedded_libraries_place(binaries->embedded, path, offset, size, start);
}

bool binaries_placing_depends_on_order(const struct binaries *binaries)
{
	return embedded_libraries_may_guess(binaries->embedded);
}

void binaries_split_zip_modules(const struct binaries *binaries, struct profile *profile)
{
	embedded_split_modules(binaries->embedded, &binaries->locator, profile);
}

struct symbol_archives *binaries_archives(struct binaries *binaries)
{
	return &binaries->archives;
}

const named_file_vec *binaries_named(const struct binaries *binaries)
{
	return &binaries->named;
}

const struct locator *binaries_locator(const struct binaries *binaries)
{
	return &binaries->locator;
}

struct read_ahead *binaries_read_ahead(const struct binaries *binaries)
{
	return binaries->read_ahead;
}

const char *binaries_named_kallsyms(const struct binaries *binaries)
{
	return binaries->named_kallsyms;
}

const struct kallsyms *binaries_kallsyms(struct binaries *binaries, const char *path)
{
	struct error ignored;
	return kallsyms_files_get(binaries->kallsyms, path, &ignored);
}

static void append_text(byte_vec *key, const char *text)
{
	vec_append(key, (const uint8_t *)text, strlen(text) + 1);
}

static byte_vec build_of(const struct profile *profile, const struct module *module)
{
	byte_vec key = {0};
	vec_push(&key, (uint8_t)module->kind);
	append_text(&key, profile_text(profile, module->build_id));
	return key;
}

/*
 * The path and inode count even with a build id. Threads meet a build's copies in any order, and whether one of them
 * is found must not depend on which came first.
 */
static byte_vec identity_of(const struct profile *profile, const struct module *module)
{
	byte_vec key = build_of(profile, module);
	append_text(&key, profile_text(profile, module->path));
	const uint64_t file[] = {module->host.inode, module->host.generation};
	vec_append(&key, (const uint8_t *)file, sizeof file);
	if (module->build_id)
		return key;
	append_text(&key, profile_text(profile, module->kernel_release));
	append_text(&key, profile_text(profile, module->host.refusal));
	const uint64_t facts[] = {module->host.checksum, module->from_recording,
				  module->pe.image_size, module->pe.timestamp,
				  module->pe.checksum,   module->kind == MODULE_VDSO ? vdso_flavor(module) : 0};
	vec_append(&key, (const uint8_t *)facts, sizeof facts);
	return key;
}

static void add_copy(struct binaries *binaries, struct binary *binary, const struct profile *profile,
		     const struct module *module)
{
	byte_vec key = build_of(profile, module);
	uint32_t build = intern(&binaries->builds, key.items, key.count);
	vec_free(&key);
	if (build >= binaries->copies.count)
		vec_push(&binaries->copies, NULL);
	binary->next_copy = binaries->copies.items[build];
	binaries->copies.items[build] = binary;
}

static struct binary *binary_with_identity(struct binaries *binaries, const byte_vec *key,
					   const struct profile *profile, const struct module *module)
{
	mutex_lock(&binaries->lock);
	uint32_t number = intern(&binaries->identities, key->items, key->count);
	if (number >= binaries->list.count) {
		struct binary *binary = xmalloc(sizeof *binary);
		*binary = (struct binary){.owner = binaries, .number = number, .first_hints = module->host};
		mutex_init(&binary->lock);
		vec_push(&binaries->list, binary);
		if (module->build_id)
			add_copy(binaries, binary, profile, module);
	}
	struct binary *binary = binaries->list.items[number];
	mutex_unlock(&binaries->lock);
	return binary;
}

/* A file without a build id may be the right one for a later recording, and have replaced that of an earlier one. */
static bool verdicts_differ(const struct binary *binary, const struct module *module, const char *path)
{
	return !module->build_id && binary->first_hints.recorded_nanos != module->host.recorded_nanos &&
	       recorded_file_was_replaced(&binary->first_hints, path) !=
		       recorded_file_was_replaced(&module->host, path);
}

static struct binary *binary_of(struct binaries *binaries, const struct profile *profile, const struct module *module)
{
	const char *path = profile_text(profile, module->path);
	byte_vec key = identity_of(profile, module);
	struct binary *binary = binary_with_identity(binaries, &key, profile, module);
	if (verdicts_differ(binary, module, path)) {
		append_text(&key, "the other verdict");
		binary = binary_with_identity(binaries, &key, profile, module);
	}
	vec_free(&key);
	return binary;
}

/* A copy of the build that unwinding found, or NULL. The first by path, as the chain's order depends on timing. */
static struct binary *found_copy(struct binaries *binaries, const struct profile *profile, const struct module *module)
{
	byte_vec key = build_of(profile, module);
	uint32_t build = intern_find(&binaries->builds, key.items, key.count);
	vec_free(&key);
	struct binary *first = NULL;
	for (struct binary *copy = build == NO_ID ? NULL : binaries->copies.items[build]; copy;
	     copy = copy->next_copy) {
		const struct elf_file *file = copy->elf.files.binary;
		if (file && (!first || strcmp(file->path, first->elf.files.binary->path) < 0))
			first = copy;
	}
	return first;
}

struct binary *binaries_hold(struct binaries *binaries, const struct profile *profile, const struct module *module)
{
	struct binary *binary = found_copy(binaries, profile, module);
	if (!binary)
		binary = binary_of(binaries, profile, module);
	binary->holders++;
	return binary;
}

void binary_release(struct binary *binary)
{
	mutex_lock(&binary->lock);
	if (--binary->holders == 0)
		close_files(binary);
	mutex_unlock(&binary->lock);
}

/* The caller has the binary's lock. */
static struct elf_files find_elf(struct binary *binary, const struct profile *profile, const struct module *module,
				 const text_vec *paths, struct elf_needs needs)
{
	const struct binaries *owner = binary->owner;
	struct recorded_file recorded = {
		.build_id = profile_text(profile, module->build_id),
		.paths = *paths,
		.machine = module->code.machine,
		.host = module->host,
		.refusal = profile_text(profile, module->host.refusal),
		.mapping_end = mapping_end_of(profile, module),
		.embedding = embedded_libraries_origin(owner->embedded, profile_text(profile, module->path))};
	needs.only_named |= module->kind != MODULE_FILE && module->kind != MODULE_PE;
	needs.download_debug &= !owner->skips_debug_downloads;
	elf_search_run(&binary->elf, &owner->locator, &owner->named, &recorded, needs);
	struct elf_file *vdso =
		module->kind == MODULE_VDSO && !binary->elf.files.binary ? own_vdso_for(profile, module) : NULL;
	if (vdso)
		elf_search_adopt(&binary->elf, vdso, module->build_id ? MATCH_VERIFIED : MATCH_UNVERIFIED);
	return binary->elf.files;
}

/* A file that is still the recorded inode, unchanged, needs no such test. */
static bool stacks_refute(const struct elf_files *files, const struct profile *profile, const struct module *module)
{
	const struct elf_file *file = files->binary;
	if (!file || files->match != MATCH_UNVERIFIED || module->kind != MODULE_FILE)
		return false;
	return !recorded_file_is_unchanged(&module->host, file->path) && !return_addresses_fit(file, profile, module);
}

struct elf_files binary_find_elf(struct binary *binary, const struct profile *profile, const struct module *module,
				 const text_vec *paths, struct elf_needs needs)
{
	mutex_lock(&binary->lock);
	struct elf_files files = find_elf(binary, profile, module, paths, needs);
	while (stacks_refute(&files, profile, module)) {
		elf_search_refuse(
			&binary->elf,
			text_format(
				"%s is not the file that ran: the recorded return addresses do not follow its calls",
				files.binary->path));
		files = find_elf(binary, profile, module, paths, needs);
	}
	mutex_unlock(&binary->lock);
	return files;
}

static struct recorded_image recorded_image_of(const struct profile *profile, const struct module *module,
					       const text_vec *paths)
{
	return (struct recorded_image){.path = profile_text(profile, module->path),
				       .build_id = profile_text(profile, module->build_id),
				       .pdb_path = profile_text(profile, module->pe.pdb_name),
				       .paths = *paths,
				       .image_size = module->pe.image_size,
				       .timestamp = module->pe.timestamp,
				       .checksum = module->pe.checksum,
				       .from_recording = module->from_recording,
				       .attachments = profile->attachments.items,
				       .attachment_count = profile->attachments.count};
}

const struct windows_files *binary_find_windows(struct binary *binary, const struct profile *profile,
						const struct module *module, const text_vec *paths)
{
	struct recorded_image recorded = recorded_image_of(profile, module, paths);
	mutex_lock(&binary->lock);
	if (!binary->windows) {
		binary->windows = xcalloc(1, sizeof *binary->windows);
		windows_files_find(binary->windows, &binary->owner->locator, &binary->owner->named, &recorded);
	}
	const struct windows_files *files = binary->windows;
	mutex_unlock(&binary->lock);
	return files;
}

struct pe_file *binary_find_image_of_pdb(struct binary *binary, const struct profile *profile,
					 const struct module *module, const text_vec *paths)
{
	struct recorded_image recorded = recorded_image_of(profile, module, paths);
	return windows_files_find_image(binary->windows, &binary->owner->locator, &binary->owner->named, &recorded);
}

/* Whatever is wrong with the files stays with the binary, for the symbolizer to report. */
static void open_code(struct binary *binary, const struct profile *profile, const struct module *module)
{
	const char *names[] = {profile_text(profile, module->path), profile_text(profile, module->host.other_path)};
	text_vec paths = {.items = names, .count = module->host.other_path ? 2 : 1};
	struct elf_files files = find_elf(binary, profile, module, &paths,
					  (struct elf_needs){.only_binary = true, .download_binary = true});
	if (!files.binary)
		return;
	binary_code_open(binary->code, module, files.binary);
	if (module->kind == MODULE_FILE && binary_code_needs_debug_file(binary->code))
		files = find_elf(binary, profile, module, &paths,
				 (struct elf_needs){.download_binary = true, .download_debug = true});
	binary_code_open_cfi(binary->code, files.debug);
}

/* A search apart from the symbolizer's, which knows more by then: all of the build's paths, and attached PDBs. */
static void open_x86_code(struct binary *binary, const struct profile *profile, const struct module *module)
{
	const char *names[] = {profile_text(profile, module->path), profile_text(profile, module->host.other_path)};
	text_vec paths = {.items = names, .count = module->host.other_path ? 2 : 1};
	struct recorded_image recorded = recorded_image_of(profile, module, &paths);
	const struct binaries *owner = binary->owner;
	binary_code_open_x86(binary->code, windows_files_find_x86_code(&binary->code->x86, &owner->locator,
								       &owner->named, &recorded));
}

const struct binary_code *binaries_code(struct binaries *binaries, const struct profile *profile,
					const struct module *module)
{
	struct binary *binary = binary_of(binaries, profile, module);
	bool has_elf_code = module->kind == MODULE_FILE || module->kind == MODULE_VDSO;
	mutex_lock(&binary->lock);
	if (!binary->code) {
		binary->code = binary_code_create(binary->number, module->kind == MODULE_VDSO);
		if (has_elf_code)
			open_code(binary, profile, module);
		else if (module->kind == MODULE_PE)
			open_x86_code(binary, profile, module);
	}
	const struct binary_code *code = binary->code;
	mutex_unlock(&binary->lock);
	return code;
}

bool binaries_lacked_code(struct binaries *binaries, const struct profile *profile, const struct module *module)
{
	const struct binary_code *code = binary_of(binaries, profile, module)->code;
	return code && !binary_code_was_found(code);
}

bool binaries_have_code(struct binaries *binaries, const struct profile *profile, const struct module *module)
{
	struct binary *binary = binary_of(binaries, profile, module);
	mutex_lock(&binary->lock);
	bool has_code = binary->code;
	mutex_unlock(&binary->lock);
	return has_code;
}

unsigned binaries_searches_at_once(const struct binaries *binaries)
{
	const struct locator *locator = &binaries->locator;
	return locator->has_symbol_servers || locator->debuginfod.servers.count ? MAX_REQUESTS_AT_ONCE : 0;
}

void binaries_end_unwinding(struct binaries *binaries)
{
	read_ahead_stop(binaries->read_ahead);
	vec_each (binary, &binaries->list) {
		binary_code_destroy((*binary)->code);
		(*binary)->code = NULL;
		vec_each (file, &(*binary)->elf.opened)
			file_release_pages(&(*file)->mapping);
	}
}
