#include "base/os/windows/full_path.h"

#include <errno.h>

#include "base/os/path.h"
#include "base/os/thread.h"

#define LONG_PREFIX "\\\\?\\"
#define LONG_SHARE_PREFIX LONG_PREFIX "UNC\\"
#define DEVICE_PREFIX "\\\\.\\"

static struct mutex shares_lock = MUTEX_INITIALIZER;
static string_list trusted_shares;

static char *with_backslashes(const char *path)
{
	char *copy = xstrdup(path);
	for (char *slash = copy; (slash = strchr(slash, '/'));)
		*slash = '\\';
	return copy;
}

/* "server\share" of a path that opens with two backslashes. */
static char *share_of(const char *path)
{
	size_t start = text_starts_with(path, LONG_SHARE_PREFIX) ? strlen(LONG_SHARE_PREFIX) : 2;
	size_t end = path_root_length(path);
	return xstrndup(path + start, end - start - (end > start && path[end - 1] == '\\'));
}

void path_trust_shares(const char *text)
{
	AUTO_FREE char *paths = with_backslashes(text);
	for (const char *at = paths; (at = strstr(at, "\\\\")); at += 2) {
		if (at > paths && text_starts_with(text + (at - paths) - 1, "://"))
			continue;
		AUTO_FREE char *path = xstrndup(at, strcspn(at, ";*"));
		mutex_lock(&shares_lock);
		string_list_add_new(&trusted_shares, share_of(path));
		mutex_unlock(&shares_lock);
	}
}

static bool is_trusted(const char *path)
{
	AUTO_FREE char *share = share_of(path);
	bool is_named = false;
	mutex_lock(&shares_lock);
	vec_each (trusted, &trusted_shares)
		is_named |= text_equal_any_case(*trusted, share);
	mutex_unlock(&shares_lock);
	return is_named;
}

static bool starts_with_folder(const char *path, const char *folder)
{
	size_t length = strlen(folder);
	return _strnicmp(path, folder, length) == 0 && path[length] == '\\';
}

/* A trace that was not merged names files as the kernel does. Other paths come back as they are. */
static char *without_kernel_prefix(const char *path)
{
	wchar_t wide[MAX_PATH] = {0};
	if (starts_with_folder(path, "\\SystemRoot") && GetSystemWindowsDirectoryW(wide, MAX_PATH)) {
		AUTO_FREE char *windows = text_from_wide(wide);
		return path_join(windows, path + strlen("\\SystemRoot"));
	}
	for (char letter = 'A'; letter <= 'Z' && starts_with_folder(path, "\\Device"); letter++) {
		if (!QueryDosDeviceW((const wchar_t[]){(wchar_t)letter, ':', 0}, wide, MAX_PATH))
			continue;
		AUTO_FREE char *device = text_from_wide(wide);
		if (starts_with_folder(path, device))
			return text_format("%c:%s", letter, path + strlen(device));
	}
	return xstrdup(path);
}

/* Without "." and "..", which have no meaning after \\?\. */
static char *absolute(const char *path)
{
	AUTO_FREE wchar_t *wide = wide_from_text(path);
	DWORD room = GetFullPathNameW(wide, 0, NULL, NULL);
	AUTO_FREE wchar_t *full = xcalloc(room, sizeof *full);
	DWORD length = GetFullPathNameW(wide, room, full, NULL);
	return length && length < room ? text_from_wide(full) : NULL;
}

static bool has_drive_after_prefix(const char *full)
{
	return (text_starts_with(full, LONG_PREFIX) || text_starts_with(full, DEVICE_PREFIX)) && full[4] &&
	       text_starts_with(full + 5, ":\\");
}

static char *with_long_prefix(const char *full)
{
	if (has_drive_after_prefix(full))
		return text_format(LONG_PREFIX "%s", full + strlen(LONG_PREFIX));
	if (text_starts_with(full, LONG_PREFIX) || text_starts_with(full, DEVICE_PREFIX))
		return xstrdup(full);
	if (text_starts_with(full, "\\\\"))
		return text_format(LONG_SHARE_PREFIX "%s", full + 2);
	return text_format(LONG_PREFIX "%s", full);
}

wchar_t *full_path_of(const char *path)
{
	AUTO_FREE char *given = without_kernel_prefix(path);
	AUTO_FREE char *full = absolute(given);
	/* A relative path may lead to a share too, but that is the current folder's. */
	bool names_share =
		full && path_is_separator(given[0]) && path_is_separator(given[1]) && !has_drive_after_prefix(full);
	if (!full || (names_share && !(text_starts_with(full, "\\\\") && is_trusted(full)))) {
		errno = ENOENT;
		return NULL;
	}
	AUTO_FREE char *prefixed = with_long_prefix(full);
	return wide_from_text(prefixed);
}

bool full_path_is_device(const wchar_t *full)
{
	return full[2] == '.';
}

HANDLE open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags)
{
	AUTO_FREE wchar_t *full = full_path_of(path);
	if (!full)
		return INVALID_HANDLE_VALUE;
	DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
	HANDLE handle = CreateFileW(full, access, sharing, NULL, disposition, flags, NULL);
	if (handle == INVALID_HANDLE_VALUE)
		fail_with_last_error();
	return handle;
}

static char *final_path_of(HANDLE handle)
{
	DWORD room = GetFinalPathNameByHandleW(handle, NULL, 0, 0) + 1;
	AUTO_FREE wchar_t *final = xcalloc(room, sizeof *final);
	DWORD length = GetFinalPathNameByHandleW(handle, final, room, 0);
	if (!length || length >= room)
		return NULL;
	AUTO_FREE char *text = text_from_wide(final);
	if (text_starts_with(text, LONG_SHARE_PREFIX))
		return text_format("\\\\%s", text + strlen(LONG_SHARE_PREFIX));
	return xstrdup(text + (has_drive_after_prefix(text) ? strlen(LONG_PREFIX) : 0));
}

char *path_resolve(const char *path)
{
	AUTO_FREE wchar_t *full = full_path_of(path);
	if (!full || full_path_is_device(full))
		return NULL;
	HANDLE handle = open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
	if (handle == INVALID_HANDLE_VALUE)
		return NULL;
	char *final = final_path_of(handle);
	CloseHandle(handle);
	/* The drivers of some RAM disks and cloud drives do not say. */
	if (!final)
		return absolute(path);
	path_trust_shares(final); /* that of a mapped drive */
	return final;
}
