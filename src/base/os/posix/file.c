#include "base/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/native.h"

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

uint32_t native_generation(int descriptor)
{
	uint32_t answer[2] = {0}; /* the request is declared with a long, but file systems write an int */
	return ioctl(descriptor, FS_IOC_GETVERSION, answer) == 0 ? answer[0] : 0;
}

int native_open_without_waiting(const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

void *native_map(int descriptor, size_t size, size_t patch_size)
{
	void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
	if (data == MAP_FAILED)
		return NULL;
	if (!patch_size || mprotect(data, patch_size, PROT_READ | PROT_WRITE) == 0)
		return data;
	munmap(data, size);
	return NULL;
}

void native_release_pages(void *data, size_t size)
{
	madvise(data, size, MADV_DONTNEED);
}

void native_unmap(void *data, size_t size)
{
	munmap(data, size);
}

bool native_list_directory(const char *path, string_list *names)
{
	DIR *directory = opendir(path);
	if (!directory)
		return false;
	for (const struct dirent *entry; errno = 0, (entry = readdir(directory));)
		vec_push(names, xstrdup(entry->d_name));
	int number = errno;
	closedir(directory);
	errno = number;
	return !number;
}

bool native_make_directory(const char *path)
{
	return mkdir(path, ACCESSPERMS) == 0;
}

bool native_remove_directory(const char *path)
{
	return rmdir(path) == 0;
}

bool native_is_writable(const char *path)
{
	return access(path, W_OK) == 0;
}

void file_remove(const char *path)
{
	unlink(path);
}

char *native_read_link(const char *path)
{
	char target[4096];
	ssize_t length = readlink(path, target, sizeof target);
	return length > 0 && (size_t)length < sizeof target ? xstrndup(target, (size_t)length) : NULL;
}

char *path_resolve(const char *path)
{
	char *resolved = realpath(path, NULL);
	return !resolved && errno == ENOMEM ? require_memory(NULL) : resolved;
}

void path_trust_shares(const char *text)
{
	(void)text;
}

void path_expand_argument(const char *argument, string_list *paths)
{
	vec_push(paths, xstrdup(argument));
}
