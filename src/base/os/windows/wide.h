/* Between our UTF-8 and errno, and Windows' UTF-16 and error codes. What returns a pointer is the caller's to free. */
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "base/text.h"

wchar_t *wide_from_utf8(const char *text, size_t size);
wchar_t *wide_from_text(const char *text);
char *text_from_wide(const wchar_t *wide);

/* Sets errno from GetLastError, and returns false. */
bool fail_with_last_error(void);
/* Windows' own words for a code, from `module`'s messages or, with NULL, the system's. */
void describe_windows_error(HMODULE module, DWORD code, char *text, size_t size);
