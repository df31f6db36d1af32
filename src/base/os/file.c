#include "base/os/file.h"

#include <errno.h>

#include "base/os/descriptor.h"
#include "base/os/native.h"

bool files_are_same(const char *a, const char *b)
{
	struct file_status left = file_status_of(a), right = file_status_of(b);
	return left.kind == FILE_REGULAR && left.device == right.device && left.inode == right.inode;
}

/* Checks before opening, since opening a device can act on it, and again after, in case the path was swapped. */
static int open_regular(const char *path, struct file_status *status, struct error *err)
{
	*status = file_status_of(path);
	if (status->kind == FILE_MISSING) {
		error_from_errno(err, "%s", path);
		return -1;
	}
	if (status->kind == FILE_REGULAR) {
		int descriptor = native_open_without_waiting(path);
		if (descriptor < 0) {
			error_from_errno(err, "%s", path);
			return -1;
		}
		*status = file_status_of_descriptor(descriptor);
		if (status->kind == FILE_REGULAR)
			return descriptor;
		descriptor_close(descriptor);
	}
	error_set(err, ERR_IO, "%s: not a regular file", path);
	return -1;
}

uint32_t file_generation(const char *path)
{
	struct file_status status;
	struct error ignored;
	int descriptor = open_regular(path, &status, &ignored);
	uint32_t generation = descriptor >= 0 ? native_generation(descriptor) : 0;
	descriptor_close(descriptor);
	return generation;
}

/* The first `patch_size` bytes can be changed, in this mapping alone. */
static bool map(const char *path, size_t patch_size, struct mapped_file *file, struct error *err)
{
	*file = (struct mapped_file){0};
	int descriptor = open_regular(path, &file->status, err);
	if (descriptor < 0)
		return false;
	size_t size = (size_t)file->status.size;
	const void *data = size ? native_map(descriptor, size, MIN(patch_size, size)) : "";
	if (!data && errno == ENOMEM) /* or else a starved run would take a symbol file for unusable, and go on */
		require_memory(NULL);
	bool ok = data || error_from_errno(err, "%s", path);
	descriptor_close(descriptor);
	if (ok) {
		file->data = data;
		file->size = size;
	}
	return ok;
}

bool file_map(const char *path, struct mapped_file *file, struct error *err)
{
	return map(path, 0, file, err);
}

bool file_is_unchanged(const struct file_status *before, const struct file_status *now)
{
	return before->device == now->device && before->inode == now->inode && before->size == now->size &&
	       before->modified_nanos == now->modified_nanos;
}

bool file_map_patched(const char *path, const struct file_status *status, const byte_vec *patch,
		      struct mapped_file *file)
{
	struct error ignored;
	if (!map(path, patch->count, file, &ignored))
		return false;
	if (!file_is_unchanged(status, &file->status) || patch->count > file->size) {
		file_unmap(file);
		return false;
	}
	memcpy((void *)file->data, patch->items, patch->count);
	return true;
}

void file_release_pages(const struct mapped_file *file)
{
	if (file->size)
		native_release_pages((void *)file->data, file->size);
}

void file_unmap(struct mapped_file *file)
{
	if (file->size)
		native_unmap((void *)file->data, file->size);
	*file = (struct mapped_file){0};
}

bool file_read_all(const char *path, size_t max_size, byte_vec *content, struct error *err)
{
	enum { STEP = 1 << 16 };
	struct file_status status;
	int descriptor = open_regular(path, &status, err);
	if (descriptor < 0)
		return false;
	bool ok = true;
	size_t start = content->count;
	for (size_t got = 1; ok && got;) {
		vec_reserve(content, content->count + STEP + 1);
		if (descriptor_read(descriptor, content->items + content->count, STEP, &got))
			content->count += got;
		else
			ok = error_from_errno(err, "%s", path);
		content->items[content->count] = 0;
		if (content->count - start > max_size)
			ok = error_set(err, ERR_UNSUPPORTED, "%s: larger than the limit of %zu bytes", path, max_size);
	}
	descriptor_close(descriptor);
	return ok;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

bool directory_list(const char *path, string_list *names, struct error *err)
{
	string_list entries = {0};
	bool ok = native_list_directory(path, &entries) || error_from_errno(err, "%s", path);
	vec_sort(&entries, compare_names);
	vec_each (entry, &entries)
		if (!text_equal(*entry, ".") && !text_equal(*entry, ".."))
			vec_push(names, xstrdup(*entry));
	string_list_deinit(&entries);
	return ok;
}

bool directory_create(const char *path, struct error *err)
{
	for (size_t end = path_root_length(path); path[end];) {
		end += 1 + strcspn(path + end + 1, PATH_SEPARATORS);
		/* With the slash, as Windows drops a space that ends a path. */
		AUTO_FREE char *folder = xstrndup(path, end + (path[end] != '\0'));
		if (file_status_of(folder).kind != FILE_DIRECTORY && !native_make_directory(folder) &&
		    file_status_of(folder).kind != FILE_DIRECTORY)
			return error_set(err, ERR_IO, "cannot make the folder %.*s", (int)end, path);
	}
	return native_is_writable(path) || error_from_errno(err, "cannot write to %s", path);
}

void directory_remove_empty(const char *path, unsigned levels)
{
	char *folder = xstrdup(path);
	for (unsigned i = 0; i < levels && native_remove_directory(folder); i++) {
		AUTO_FREE char *child = folder;
		folder = path_directory(child);
	}
	free(folder);
}

char *file_first_line(const char *path, size_t max_size)
{
	byte_vec content = {0};
	struct error ignored;
	bool is_read = file_read_all(path, max_size, &content, &ignored);
	AUTO_FREE char *text = is_read ? text_from_file_content(content.items, content.count) : NULL;
	vec_free(&content);
	char *rest = text;
	const char *line = text ? text_take_line(&rest) : NULL;
	return line ? xstrdup(line) : NULL;
}
