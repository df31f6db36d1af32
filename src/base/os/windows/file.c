#include "base/os/file.h"

#include "base/hash.h"
#include "base/os/descriptor.h"
#include "base/os/native.h"
#include "base/os/windows/full_path.h"
#include "base/os/windows/handle.h"

static uint64_t join_halves(DWORD high, DWORD low)
{
	return (uint64_t)high << 32 | low;
}

static int64_t nanos_since_1970(FILETIME time)
{
	static const uint64_t ticks_until_1970 = 116444736000000000;
	return (int64_t)((join_halves(time.dwHighDateTime, time.dwLowDateTime) - ticks_until_1970) * 100);
}

static struct file_status describe(HANDLE handle)
{
	BY_HANDLE_FILE_INFORMATION facts;
	if (GetFileType(handle) != FILE_TYPE_DISK || !GetFileInformationByHandle(handle, &facts))
		return (struct file_status){.kind = FILE_OTHER};
	return (struct file_status){
		.kind = facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? FILE_DIRECTORY : FILE_REGULAR,
		.size = join_halves(facts.nFileSizeHigh, facts.nFileSizeLow),
		.device = facts.dwVolumeSerialNumber,
		.inode = join_halves(facts.nFileIndexHigh, facts.nFileIndexLow),
		.modified_nanos = nanos_since_1970(facts.ftLastWriteTime),
	};
}

/* Some network drives give every file the index 0, and all would then count as one file. */
static uint64_t index_from_path(const wchar_t *full)
{
	size_t length = wcslen(full);
	AUTO_FREE wchar_t *upper = xcalloc(length + 1, sizeof *upper);
	LCMapStringW(LOCALE_INVARIANT, LCMAP_UPPERCASE, full, (int)length, upper, (int)length);
	return hash_bytes(upper, length * sizeof *upper, 0);
}

struct file_status file_status_of(const char *path)
{
	AUTO_FREE wchar_t *full = full_path_of(path);
	if (!full || full_path_is_device(full))
		return (struct file_status){.kind = full ? FILE_OTHER : FILE_MISSING};
	HANDLE handle = open_handle(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
	if (handle == INVALID_HANDLE_VALUE)
		return (struct file_status){0};
	struct file_status status = describe(handle);
	CloseHandle(handle);
	if (!status.inode)
		status.inode = index_from_path(full);
	return status;
}

struct file_status file_status_of_descriptor(int descriptor)
{
	return describe(handle_of(descriptor));
}

uint32_t native_generation(int descriptor)
{
	(void)descriptor;
	return 0;
}

int native_open_without_waiting(const char *path)
{
	return descriptor_open(path);
}

void *native_map(int descriptor, size_t size, size_t patch_size)
{
	HANDLE mapping = CreateFileMappingW(handle_of(descriptor), NULL, patch_size ? PAGE_WRITECOPY : PAGE_READONLY, 0,
					    0, NULL);
	void *data = mapping ? MapViewOfFile(mapping, patch_size ? FILE_MAP_COPY : FILE_MAP_READ, 0, 0, size) : NULL;
	if (!data)
		fail_with_last_error();
	if (mapping)
		CloseHandle(mapping);
	return data;
}

/* Unlocking pages that are not locked takes them out of the working set. */
void native_release_pages(void *data, size_t size)
{
	VirtualUnlock(data, size);
}

void native_unmap(void *data, size_t size)
{
	(void)size;
	UnmapViewOfFile(data);
}

bool native_list_directory(const char *path, string_list *names)
{
	AUTO_FREE char *everything = path_join(path, "*");
	AUTO_FREE wchar_t *pattern = full_path_of(everything);
	if (!pattern)
		return false;
	WIN32_FIND_DATAW entry;
	HANDLE search = FindFirstFileW(pattern, &entry);
	if (search == INVALID_HANDLE_VALUE) /* the root of an empty drive has not even "." */
		return GetLastError() == ERROR_FILE_NOT_FOUND || fail_with_last_error();
	do
		vec_push(names, text_from_wide(entry.cFileName));
	while (FindNextFileW(search, &entry));
	bool ok = GetLastError() == ERROR_NO_MORE_FILES || fail_with_last_error();
	FindClose(search);
	return ok;
}

bool native_make_directory(const char *path)
{
	AUTO_FREE wchar_t *full = full_path_of(path);
	return full && (CreateDirectoryW(full, NULL) || fail_with_last_error());
}

bool native_remove_directory(const char *path)
{
	AUTO_FREE wchar_t *full = full_path_of(path);
	return full && (RemoveDirectoryW(full) || fail_with_last_error());
}

bool native_is_writable(const char *path)
{
	/* For a folder, this is the right to add a file. */
	HANDLE handle = open_handle(path, FILE_WRITE_DATA, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
	return handle != INVALID_HANDLE_VALUE && CloseHandle(handle);
}

void file_remove(const char *path)
{
	AUTO_FREE wchar_t *full = full_path_of(path);
	if (full)
		DeleteFileW(full);
}

char *native_read_link(const char *path)
{
	(void)path;
	return NULL;
}
