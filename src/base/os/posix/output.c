#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/native.h"
#include "base/os/path.h"

enum { NEW_FILE_MODE = 0666, MAX_LINKS = 40 };

/* Not realpath, since a link may lead to a file that is yet to be made. */
char *native_replaceable_target(const char *path)
{
	char *current = xstrdup(path);
	for (int i = 0; i < MAX_LINKS; i++) {
		AUTO_FREE char *target = native_read_link(current);
		if (!target)
			return current;
		AUTO_FREE char *folder = path_directory(current);
		AUTO_FREE char *real_folder = path_resolve(folder);
		free(current);
		if (!real_folder || text_starts_with(real_folder, "/proc/"))
			return NULL;
		current = path_join(target[0] == '/' ? "" : folder, target);
	}
	free(current);
	return NULL;
}

int native_standard_output(void)
{
	return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
}

int native_create_replacement(const char *path, const char *old_path)
{
	int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
	struct stat old;
	if (descriptor >= 0 && stat(old_path, &old) == 0)
		fchmod(descriptor, old.st_mode & ACCESSPERMS);
	return descriptor;
}

int native_open_truncated(const char *path)
{
	return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, NEW_FILE_MODE);
}

int native_open_existing(const char *path)
{
	return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
}

int native_open_in_memory(void)
{
	return memfd_create("topprof-output", MFD_CLOEXEC);
}

bool native_reserve(int descriptor, uint64_t size)
{
	return fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) == 0 || (errno != ENOSPC && errno != EDQUOT);
}

bool native_truncate(int descriptor, uint64_t size)
{
	return ftruncate(descriptor, (off_t)size) == 0;
}

/* Some file systems report a failed write only on closing, so a duplicate is closed. */
bool native_flush(int descriptor)
{
	int duplicate = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
	return duplicate >= 0 && close(duplicate) == 0;
}

bool native_rename(const char *from, const char *to)
{
	return rename(from, to) == 0;
}

void *native_path_of(const char *path)
{
	return xstrdup(path);
}
