#include "base/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct file_status describe(const struct stat *st)
{
	struct file_status status = {FILE_OTHER, (uint64_t)st->st_size, st->st_dev, st->st_ino, 0};
	if (S_ISREG(st->st_mode))
		status.kind = FILE_REGULAR;
	else if (S_ISDIR(st->st_mode))
		status.kind = FILE_DIRECTORY;
	status.modified_nanos = (int64_t)((uint64_t)st->st_mtim.tv_sec * 1000000000 + (uint64_t)st->st_mtim.tv_nsec);
	return status;
}

struct file_status file_status_of(const char *path)
{
	struct stat st;
	return stat(path, &st) == 0 ? describe(&st) : (struct file_status){0};
}

struct file_status file_status_of_descriptor(int descriptor)
{
	struct stat st;
	return fstat(descriptor, &st) == 0 ? describe(&st) : (struct file_status){0};
}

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
		int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (descriptor < 0) {
			error_from_errno(err, "%s", path);
			return -1;
		}
		*status = file_status_of_descriptor(descriptor);
		if (status->kind == FILE_REGULAR)
			return descriptor;
		close(descriptor);
	}
	error_set(err, ERR_IO, "%s: not a regular file", path);
	return -1;
}

uint32_t file_generation(const char *path)
{
	struct file_status status;
	struct error ignored;
	int descriptor = open_regular(path, &status, &ignored);
	if (descriptor < 0)
		return 0;
	uint32_t answer[2] = {0}; /* the request is declared with a long, but file systems write an int */
	bool known = ioctl(descriptor, FS_IOC_GETVERSION, answer) == 0;
	close(descriptor);
	return known ? answer[0] : 0;
}

bool file_map(const char *path, struct mapped_file *file, struct error *err)
{
	*file = (struct mapped_file){0};
	int descriptor = open_regular(path, &file->status, err);
	if (descriptor < 0)
		return false;
	size_t size = (size_t)file->status.size;
	const void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : "";
	bool ok = data != MAP_FAILED || error_from_errno(err, "%s", path);
	close(descriptor);
	if (ok) {
		file->data = data;
		file->size = size;
	}
	return ok;
}

static bool is_unchanged(const struct file_status *before, const struct file_status *now)
{
	return before->device == now->device && before->inode == now->inode && before->size == now->size &&
	       before->modified_nanos == now->modified_nanos;
}

bool file_map_patched(const char *path, const struct file_status *status, const byte_vec *patch,
		      struct mapped_file *file)
{
	struct error ignored;
	if (!file_map(path, file, &ignored))
		return false;
	void *start = (void *)file->data;
	if (!is_unchanged(status, &file->status) || patch->count > file->size ||
	    mprotect(start, patch->count, PROT_READ | PROT_WRITE) != 0) {
		file_unmap(file);
		return false;
	}
	memcpy(start, patch->items, patch->count);
	return true;
}

void file_release_pages(const struct mapped_file *file)
{
	if (file->size)
		madvise((void *)file->data, file->size, MADV_DONTNEED);
}

void file_unmap(struct mapped_file *file)
{
	if (file->size)
		munmap((void *)file->data, file->size);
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
	for (ssize_t got = 1; ok && got;) {
		vec_reserve(content, content->count + STEP + 1);
		got = read(descriptor, content->items + content->count, STEP);
		if (got >= 0)
			content->count += (size_t)got;
		else if (errno != EINTR)
			ok = error_from_errno(err, "%s", path);
		content->items[content->count] = 0;
		if (content->count - start > max_size)
			ok = error_set(err, ERR_UNSUPPORTED, "%s: larger than the limit of %zu bytes", path, max_size);
	}
	close(descriptor);
	return ok;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

bool directory_list(const char *path, string_list *names, struct error *err)
{
	DIR *directory = opendir(path);
	if (!directory)
		return error_from_errno(err, "%s", path);
	size_t start = names->count;
	for (const struct dirent *entry; errno = 0, (entry = readdir(directory));)
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			vec_push(names, xstrdup(entry->d_name));
	bool ok = !errno || error_from_errno(err, "%s", path);
	closedir(directory);
	if (names->count > start)
		qsort(names->items + start, names->count - start, sizeof *names->items, compare_names);
	return ok;
}

bool directory_create(const char *path, struct error *err)
{
	for (size_t end = 0; path[end];) {
		end += 1 + strcspn(path + end + 1, "/");
		AUTO_FREE char *folder = xstrndup(path, end);
		if (file_status_of(folder).kind != FILE_DIRECTORY && mkdir(folder, ACCESSPERMS) != 0 &&
		    file_status_of(folder).kind != FILE_DIRECTORY)
			return error_set(err, ERR_IO, "cannot make the folder %s", folder);
	}
	return access(path, W_OK) == 0 || error_from_errno(err, "cannot write to %s", path);
}

void directory_remove_empty(const char *path, unsigned levels)
{
	char *folder = xstrdup(path);
	for (unsigned i = 0; i < levels && rmdir(folder) == 0; i++) {
		AUTO_FREE char *child = folder;
		folder = path_directory(child);
	}
	free(folder);
}

void file_remove(const char *path)
{
	unlink(path);
}

const char *path_base_name(const char *path)
{
	const char *name = path;
	for (; *path; path++)
		if (*path == '/' || *path == '\\')
			name = path + 1;
	return name;
}

char *path_directory(const char *path)
{
	const char *slash = strrchr(path, '/');
	if (!slash)
		return xstrdup(".");
	return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

char *path_join(const char *directory, const char *name)
{
	if (!*directory)
		return xstrdup(name);
	return text_format("%s%s%s", directory, text_ends_with(directory, "/") ? "" : "/", name + strspn(name, "/"));
}

char *path_resolve(const char *path)
{
	char *resolved = realpath(path, NULL);
	return !resolved && errno == ENOMEM ? require_memory(NULL) : resolved;
}
