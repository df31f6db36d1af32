#include <errno.h>
#include <io.h>
#include <stdio.h>

#include "base/os/native.h"
#include "base/os/path.h"
#include "base/os/windows/full_path.h"
#include "base/os/windows/handle.h"

enum { RENAME_ATTEMPTS = 10, RENAME_PAUSE_MILLISECONDS = 50 };

char *native_replaceable_target(const char *path)
{
	char *resolved = path_resolve(path);
	return resolved ? resolved : xstrdup(path);
}

int native_standard_output(void)
{
	return _dup(_fileno(stdout));
}

/* It gets its folder's permissions, as files on Windows usually have. */
int native_create_replacement(const char *path, const char *old_path)
{
	(void)old_path;
	return descriptor_from_handle(open_handle(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, 0));
}

int native_open_truncated(const char *path)
{
	return descriptor_from_handle(open_handle(path, GENERIC_WRITE, CREATE_ALWAYS, 0));
}

int native_open_existing(const char *path)
{
	return descriptor_from_handle(open_handle(path, GENERIC_WRITE, OPEN_EXISTING, 0));
}

int native_open_in_memory(void)
{
	return -1;
}

bool native_reserve(int descriptor, uint64_t size)
{
	FILE_ALLOCATION_INFO room = {.AllocationSize.QuadPart = (LONGLONG)size};
	/* Less room than the file has would cut it short. */
	if ((int64_t)size <= _filelengthi64(descriptor) ||
	    SetFileInformationByHandle(handle_of(descriptor), FileAllocationInfo, &room, sizeof room))
		return true;
	return GetLastError() != ERROR_DISK_FULL || fail_with_last_error();
}

bool native_truncate(int descriptor, uint64_t size)
{
	FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (LONGLONG)size};
	return SetFileInformationByHandle(handle_of(descriptor), FileEndOfFileInfo, &end, sizeof end) ||
	       fail_with_last_error();
}

bool native_flush(int descriptor)
{
	(void)descriptor;
	return true;
}

/* Virus scanners and indexers hold a file for a moment, and one that is open can be neither moved nor replaced. */
bool native_rename(const char *from, const char *to)
{
	AUTO_FREE wchar_t *source = full_path_of(from);
	AUTO_FREE wchar_t *target = full_path_of(to);
	if (!source || !target)
		return false;
	for (int attempt = 0; attempt < RENAME_ATTEMPTS; attempt++) {
		if (MoveFileExW(source, target, MOVEFILE_REPLACE_EXISTING))
			return true;
		if (GetLastError() != ERROR_ACCESS_DENIED && GetLastError() != ERROR_SHARING_VIOLATION)
			return fail_with_last_error();
		Sleep(RENAME_PAUSE_MILLISECONDS);
	}
	errno = EACCES;
	return false;
}

void *native_path_of(const char *path)
{
	return full_path_of(path);
}
