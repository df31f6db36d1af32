#include "session/input_list.h"

#include "readers/reader.h"
#include "session/input_archives.h"
#include "session/input_copies.h"
#include "session/list_file.h"

enum { MAX_NESTING = 32, MAX_OPEN_PIPES = 16, MAX_INPUTS = 1 << 20 };

struct input_walk {
	struct input_list *list;
	const struct settings *settings;
	struct symbol_archives *archives;
	skipped_file_vec *skipped;
	struct warnings *warnings;
	struct error *err;
	uint64_t weight;
	unsigned nesting, open_pipes;
	uint32_t named;
	bool is_linked, is_only_input;
	struct intern_table seen_folders; /* links can lead back to one */
};

static bool add_path(struct input_walk *walk, const char *path, bool is_from_folder);

static bool add_entry(struct input_walk *walk, const char *folder, const char *real_folder, const char *name)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_FREE char *real = path_resolve(path);
	AUTO_FREE char *if_no_link = path_join(real_folder, name);
	bool was_linked = walk->is_linked;
	walk->is_linked |= real && !text_equal(real, if_no_link);
	bool ok = add_path(walk, path, true);
	walk->is_linked = was_linked;
	return ok;
}

static bool add_folder(struct input_walk *walk, const char *folder, struct file_status status, bool is_from_folder)
{
	size_t seen = walk->seen_folders.entries.count, found = walk->list->files.count;
	if (intern(&walk->seen_folders, (const uint64_t[]){status.device, status.inode}, 2 * sizeof(uint64_t)) < seen &&
	    is_from_folder)
		return true;
	string_list names = {0};
	bool ok = directory_list(folder, &names, walk->err);
	AUTO_FREE char *real_folder = path_resolve(folder);
	vec_each (name, &names)
		if (ok && **name != '.')
			ok = add_entry(walk, folder, real_folder ? real_folder : folder, *name);
	string_list_deinit(&names);
	if (ok && !is_from_folder && walk->list->files.count == found)
		return error_set(walk->err, ERR_NOT_FOUND, "%s: this folder holds no recording or profile", folder);
	return ok;
}

/* A relative path is from the current folder or, if nothing is there, from the list's. */
static bool add_listed(struct input_walk *walk, const char *list_path, const char *line)
{
	path_trust_shares(line);
	AUTO_FREE char *folder = path_directory(list_path);
	AUTO_FREE char *beside = path_join(folder, line);
	bool is_beside = !path_root_length(line) && !file_status_of(line).kind && file_status_of(beside).kind;
	return add_path(walk, is_beside ? beside : line, false);
}

static bool add_list(struct input_walk *walk, const char *path)
{
	AUTO_FREE char *text = list_file_read(path, walk->err);
	bool ok = text != NULL;
	size_t found = walk->list->files.count;
	char *rest = text;
	for (const char *listed; ok && (listed = list_file_next_path(&rest));)
		ok = add_listed(walk, path, listed);
	return ok && (walk->list->files.count > found ||
		      error_set(walk->err, ERR_NOT_FOUND, "%s: this list names no files", path));
}

static void input_file_deinit(struct input_file *file)
{
	free(file->path);
	free(file->io_error);
	free(file->archive);
	free(file->real_path);
	source_close(file->source);
	string_list_deinit(&file->companions);
}

static struct input_file describe_input(const struct input_walk *walk, const char *path, bool is_from_folder)
{
	struct input_file file = {.path = xstrdup(path),
				  .weight = walk->weight,
				  .is_from_folder = is_from_folder,
				  .named = walk->named,
				  .is_linked = walk->is_linked};
	struct error err;
	if (!input_head_read(&file.head, path, &err))
		input_file_keep_io_error(&file, &err);
	return file;
}

static void note_origin(struct input_walk *walk, size_t first, const struct source *source, bool is_damaged)
{
	AUTO_FREE char *real = source->path ? path_resolve(source->path) : NULL;
	for (size_t i = first; i < walk->list->files.count; i++) {
		struct input_file *file = &walk->list->files.items[i];
		AUTO_FREE char *shown = unpacker_restore_names(&walk->archives->unpacker, file->path);
		file->archive = source->path ? xstrdup(source->path) : NULL;
		file->real_path = real ? text_format("%s%s", real, shown + strlen(source->name)) : NULL;
		file->is_damaged = is_damaged;
	}
}

/* One without inputs is told of as a whole, unless it brings symbols. */
static bool add_members(struct input_walk *walk, const struct input_archive *archive, const struct source *source,
			bool is_from_folder)
{
	if (archive->damage && !archive->has_inputs)
		return error_set(walk->err, ERR_CORRUPT, "%s", archive->damage);
	if (archive->damage)
		warning_add(walk->warnings, "%s; samples or symbols may be missing or wrong", archive->damage);
	size_t first = walk->list->files.count;
	vec_each (item, &archive->items) {
		if (!item->why_skipped)
			vec_push(&walk->list->files, describe_input(walk, item->path, true));
		else if (archive->has_inputs || item->why_skipped == SKIP_HIDDEN ||
			 (archive->has_symbols && member_is_named_as_recording(item->path)))
			skip_file(walk->skipped, walk->warnings, item->path, item->why_skipped);
	}
	note_origin(walk, first, source, archive->damage);
	if (archive->has_inputs || archive->has_symbols)
		return true;
	if (!is_from_folder)
		return error_set(walk->err, ERR_NOT_FOUND, "%s: this archive holds no recording or profile",
				 source->name);
	skip_file(walk->skipped, walk->warnings, source->name, SKIP_UNKNOWN_FORMAT);
	return true;
}

/* Sets `is_bundle` if the archive is itself an input. */
static bool add_archive(struct input_walk *walk, struct source *source, bool is_from_folder, bool *is_bundle)
{
	struct input_archive archive = {0};
	bool ok = input_archive_open(&archive, &walk->archives->unpacker, source, walk->err);
	symbol_archives_publish(walk->archives, archive.has_inputs);
	*is_bundle = archive.is_bundle;
	if (ok) {
		ok = add_members(walk, &archive, source, is_from_folder);
	} else if (is_from_folder && !archive.has_inputs && walk->err->kind == ERR_NOT_FOUND) {
		skip_file(walk->skipped, walk->warnings, source->name, SKIP_ENCRYPTED);
		ok = true;
	}
	input_archive_deinit(&archive);
	return ok;
}

/* Named pipes wait for their turn, as one writer may feed them one after another. */
static bool may_open_pipe(const struct input_walk *walk, const char *path)
{
	if (walk->open_pipes == MAX_OPEN_PIPES)
		return false;
	if (text_equal(path, "-"))
		return !walk->settings->stdin_is_terminal;
	return walk->is_only_input || text_starts_with(path, "/dev/") || text_starts_with(path, "/proc/");
}

/* The first look leaves damage to the reader, but to that a file that has shrunk would look merely short. */
static bool check_not_shrunk(const char *path, struct file_status before, struct error *err)
{
	return before.kind != FILE_REGULAR || file_status_of(path).size >= before.size ||
	       error_set(err, ERR_IO, "%s: the file shrank while it was being read", path);
}

static bool add_file(struct input_walk *walk, const char *path, enum file_kind kind, bool is_from_folder)
{
	bool is_pipe = kind == FILE_OTHER && may_open_pipe(walk, path);
	struct input_file file = describe_input(walk, path, is_from_folder);
	if (!is_pipe && !file.head.is_archive) {
		vec_push(&walk->list->files, file);
		return true;
	}
	struct source *source = source_open(path, walk->err);
	bool is_input = true;
	bool ok = source && (archive_probe(source_head(source)) == NOT_AN_ARCHIVE ||
			     add_archive(walk, source, is_from_folder, &is_input));
	if (ok && is_input && is_pipe) {
		file.source = source;
		walk->open_pipes++;
	} else {
		source_close(source);
	}
	if (ok && is_input)
		vec_push(&walk->list->files, file);
	else
		input_file_deinit(&file);
	return ok;
}

static bool is_own_output(const struct settings *settings, const char *path)
{
	return (settings->output && files_are_same(path, settings->output)) ||
	       (settings->report && files_are_same(path, settings->report));
}

static bool add_path(struct input_walk *walk, const char *path, bool is_from_folder)
{
	if (walk->list->files.count >= MAX_INPUTS)
		return error_set(walk->err, ERR_UNSUPPORTED,
				 "%s: more inputs than the limit of %d; merge them in groups", path, MAX_INPUTS);
	struct file_status status =
		text_equal(path, "-") ? (struct file_status){FILE_OTHER, 0, 0, 0, 0} : file_status_of(path);
	walk->named += !is_from_folder;
	AUTO_FREE char *recording = status.kind == FILE_DIRECTORY ? reader_folder_entry(path) : NULL;
	bool is_list = path[0] == '@' && status.kind == FILE_MISSING;
	if (is_list || (status.kind == FILE_DIRECTORY && !recording)) {
		if (++walk->nesting > MAX_NESTING)
			return error_set(walk->err, ERR_UNSUPPORTED,
					 "%s: folders or lists are nested more than %d deep", path, MAX_NESTING);
		bool ok = is_list ? add_list(walk, path + 1) : add_folder(walk, path, status, is_from_folder);
		walk->nesting--;
		return ok;
	}
	if (is_from_folder && !recording && status.kind != FILE_REGULAR)
		skip_file(walk->skipped, walk->warnings, path, SKIP_NOT_REGULAR);
	else if (is_from_folder && is_own_output(walk->settings, path))
		warning_add(walk->warnings, "%s: skipped, as it is this run's own output", path);
	else
		return add_file(walk, path, status.kind, is_from_folder) && check_not_shrunk(path, status, walk->err);
	return true;
}

/* Whether no earlier call had a path that leads to the same place. */
static bool is_first_way_to(struct intern_table *seen, const struct input_file *file)
{
	AUTO_FREE char *real = file->real_path ? xstrdup(file->real_path) : path_resolve(file->path);
	size_t known = seen->entries.count;
	return !real || intern_text(seen, real) >= known;
}

/* A link such as `latest` usually leads to a recording that is an input anyway. */
static void drop_repeating_links(struct input_list *list, struct warnings *warnings)
{
	bool has_links = false;
	vec_each (file, &list->files)
		has_links |= file->is_linked;
	if (!has_links)
		return;
	struct intern_table seen = {0};
	vec_each (file, &list->files)
		if (!file->is_linked)
			is_first_way_to(&seen, file);
	size_t kept = 0;
	vec_each (file, &list->files) {
		if (!file->is_linked || is_first_way_to(&seen, file)) {
			list->files.items[kept++] = *file;
			continue;
		}
		warning_add(warnings, "%s: skipped, as it is a link to another input", file->path);
		input_file_deinit(file);
	}
	list->files.count = kept;
	intern_table_deinit(&seen);
}

static void drop_packed_copies(struct input_list *list, skipped_file_vec *skipped, struct warnings *warnings)
{
	AUTO_FREE bool *is_copy = input_copies_find(list->files.items, list->files.count);
	size_t kept = 0;
	vec_each (file, &list->files) {
		if (!is_copy[file - list->files.items]) {
			list->files.items[kept++] = *file;
			continue;
		}
		skip_file(skipped, warnings, file->path, SKIP_PACKED_COPY);
		input_file_deinit(file);
	}
	list->files.count = kept;
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
	return b ? greatest_common_divisor(b, a % b) : a;
}

/* A file that is given twice counts twice, as any input does. */
static bool is_repeated(const struct input_file *leader, const char *path)
{
	bool repeated = files_are_same(leader->path, path);
	vec_each (companion, &leader->companions)
		repeated |= files_are_same(*companion, path);
	return repeated;
}

static void join_split_recordings(struct input_list *list)
{
	size_t count = list->files.count, kept = 0;
	struct input_file *files = list->files.items;
	AUTO_FREE struct recording_span *spans = xcalloc(count, sizeof *spans);
	AUTO_FREE size_t *leaders = xcalloc(count, sizeof *leaders);
	for (size_t i = 0; i < count; i++)
		if (!files[i].io_error)
			spans[i] = files[i].head.span;
	recording_spans_group(spans, count, leaders);
	for (size_t i = 0; i < count; i++) {
		struct input_file *leader = &files[leaders[i]];
		if (leaders[i] != i && !is_repeated(leader, files[i].path)) {
			vec_push(&leader->companions, xstrdup(files[i].path));
			leader->is_damaged |= files[i].is_damaged;
			leader->weight = leader->weight == list->weight_scale ? files[i].weight : leader->weight;
			input_file_deinit(&files[i]);
			files[i] = (struct input_file){0};
		}
	}
	for (size_t i = 0; i < count; i++)
		if (files[i].path)
			files[kept++] = files[i];
	list->files.count = kept;
}

bool input_list_build(struct input_list *list, const input_spec_vec *inputs, const struct settings *settings,
		      struct symbol_archives *archives, skipped_file_vec *skipped, struct warnings *warnings,
		      struct error *err)
{
	uint64_t divisor = WEIGHT_ONE;
	vec_each (input, inputs)
		divisor = greatest_common_divisor(divisor, input->weight);
	list->weight_scale = WEIGHT_ONE / divisor;
	struct input_walk walk = {.list = list,
				  .settings = settings,
				  .archives = archives,
				  .skipped = skipped,
				  .warnings = warnings,
				  .err = err};
	archives->files->retired = archives->files->list.count;
	bool ok = true;
	vec_each (input, inputs) {
		walk.is_only_input = inputs->count == 1 && input->path[0] != '@';
		walk.weight = input->weight / divisor;
		ok = ok && add_path(&walk, input->path, input->is_from_folder);
		intern_table_deinit(&walk.seen_folders);
	}
	drop_repeating_links(list, warnings);
	drop_packed_copies(list, skipped, warnings);
	if (ok && list->files.count > 1)
		join_split_recordings(list);
	return ok;
}

void input_list_deinit(struct input_list *list)
{
	vec_each (file, &list->files)
		input_file_deinit(file);
	vec_free(&list->files);
}
