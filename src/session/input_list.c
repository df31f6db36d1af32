#include "session/input_list.h"

#include "readers/reader.h"

enum { MAX_NESTING = 32, MAX_LIST_SIZE = 256 << 20, MAX_INPUTS = 1 << 20 };

struct expansion {
	struct input_list *list;
	const struct options *options;
	struct warnings *warnings;
	struct error *err;
	uint64_t weight;
	unsigned nesting;
	struct intern_table seen_folders; /* links can lead back to one */
};

static bool expand(struct expansion *x, const char *path, bool is_from_folder);

static bool expand_folder(struct expansion *x, const char *folder, struct file_status status, bool is_from_folder)
{
	size_t seen = x->seen_folders.entries.count, found = x->list->files.count;
	if (intern(&x->seen_folders, (const uint64_t[]){status.device, status.inode}, 2 * sizeof(uint64_t)) < seen &&
	    is_from_folder)
		return true;
	string_list names = {0};
	bool ok = directory_list(folder, &names, x->err);
	vec_each (name, &names) {
		AUTO_FREE char *path = path_join(folder, *name);
		if (ok && **name != '.')
			ok = expand(x, path, true);
	}
	string_list_deinit(&names);
	if (ok && !is_from_folder && x->list->files.count == found)
		return error_set(x->err, ERR_NOT_FOUND, "%s: this folder holds no recording or profile", folder);
	return ok;
}

/* A relative path is from the current folder or, if nothing is there, from the list's. */
static bool expand_listed(struct expansion *x, const char *list_path, const char *line)
{
	AUTO_FREE char *folder = path_directory(list_path);
	AUTO_FREE char *beside = path_join(folder, line);
	bool is_beside = *line != '/' && !file_status_of(line).kind && file_status_of(beside).kind;
	return expand(x, is_beside ? beside : line, false);
}

static bool expand_list(struct expansion *x, const char *path)
{
	struct source *source = source_open(path, x->err);
	byte_vec bytes = {0};
	bool ok = source && source_read_range(source, 0, MAX_LIST_SIZE, &bytes, x->err);
	AUTO_FREE char *text = ok ? text_from_file_content(bytes.items, bytes.count) : NULL;
	if (ok && text && bytes.count == MAX_LIST_SIZE)
		ok = error_set(x->err, ERR_UNSUPPORTED, "%s: larger than the limit of %d MiB for a list of files",
			       source->name, MAX_LIST_SIZE >> 20);
	if (ok && (!text || source->damage))
		ok = error_set(x->err, ERR_CORRUPT, "%s: not a list of files, one to a line", source->name);
	source_close(source);
	vec_free(&bytes);
	size_t found = x->list->files.count;
	char *rest = text;
	for (char *line; ok && (line = text_take_line(&rest));)
		ok = !*line || *line == '#' || expand_listed(x, path, line);
	return ok &&
	       (x->list->files.count > found || error_set(x->err, ERR_NOT_FOUND, "%s: this list names no files", path));
}

static bool is_own_output(const struct options *options, const char *path)
{
	return (options->output && files_are_same(path, options->output)) ||
	       (options->report && files_are_same(path, options->report));
}

static bool expand(struct expansion *x, const char *path, bool is_from_folder)
{
	if (x->list->files.count == MAX_INPUTS)
		return error_set(x->err, ERR_UNSUPPORTED, "%s: more inputs than the limit of %d; merge them in groups",
				 path, MAX_INPUTS);
	struct file_status status =
		text_equal(path, "-") ? (struct file_status){FILE_OTHER, 0, 0, 0, 0} : file_status_of(path);
	AUTO_FREE char *recording = status.kind == FILE_DIRECTORY ? reader_folder_entry(path) : NULL;
	bool is_list = path[0] == '@' && status.kind == FILE_MISSING;
	if (is_list || (status.kind == FILE_DIRECTORY && !recording)) {
		if (++x->nesting > MAX_NESTING)
			return error_set(x->err, ERR_UNSUPPORTED, "%s: folders or lists are nested more than %d deep",
					 path, MAX_NESTING);
		bool ok = is_list ? expand_list(x, path + 1) : expand_folder(x, path, status, is_from_folder);
		x->nesting--;
		return ok;
	}
	if (is_from_folder && !recording && status.kind != FILE_REGULAR)
		warning_add(x->warnings, "%s: skipped, as it is not a regular file", path);
	else if (is_from_folder && is_own_output(x->options, path))
		warning_add(x->warnings, "%s: skipped, as it is this run's own output", path);
	else
		vec_push(&x->list->files, (struct input_file){xstrdup(path), x->weight, is_from_folder, {0}});
	return true;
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
		reader_span_of(files[i].path, &spans[i]);
	recording_spans_group(spans, count, leaders);
	for (size_t i = 0; i < count; i++) {
		struct input_file *leader = &files[leaders[i]];
		if (leaders[i] != i && !is_repeated(leader, files[i].path)) {
			vec_push(&leader->companions, files[i].path);
			leader->weight = leader->weight == list->weight_scale ? files[i].weight : leader->weight;
			files[i].path = NULL;
		}
	}
	for (size_t i = 0; i < count; i++)
		if (files[i].path)
			files[kept++] = files[i];
	list->files.count = kept;
}

bool input_list_expand(struct input_list *list, const struct options *options, struct warnings *warnings,
		       struct error *err)
{
	uint64_t divisor = WEIGHT_ONE;
	vec_each (input, &options->inputs)
		divisor = greatest_common_divisor(divisor, input->weight);
	list->weight_scale = WEIGHT_ONE / divisor;
	struct expansion x = {.list = list, .options = options, .warnings = warnings, .err = err};
	bool ok = true;
	vec_each (input, &options->inputs) {
		x.weight = input->weight / divisor;
		ok = ok && expand(&x, input->path, false);
		intern_table_deinit(&x.seen_folders);
	}
	if (ok && list->files.count > 1)
		join_split_recordings(list);
	return ok;
}

void input_list_deinit(struct input_list *list)
{
	vec_each (file, &list->files) {
		free(file->path);
		string_list_deinit(&file->companions);
	}
	vec_free(&list->files);
}
