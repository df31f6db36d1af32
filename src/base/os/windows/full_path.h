/* The form in which Windows gets our paths. */
#pragma once

#include "base/os/windows/wide.h"

/*
 * Absolute, with the \\?\ that lifts the limit of 260 characters, for the caller to free. NULL, with errno set, for a
 * share that the user has not named (path_trust_shares).
 */
wchar_t *full_path_of(const char *path);
/* Whether a result of full_path_of is a device or pipe, such as NUL. */
bool full_path_is_device(const wchar_t *full);
/* CreateFileW, which lets others read, write, rename and delete the file meanwhile, as POSIX does. Sets errno. */
HANDLE open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags);
