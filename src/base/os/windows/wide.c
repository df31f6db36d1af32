#include "base/os/windows/wide.h"

#include <errno.h>

#include "base/os/process.h"

/* A code that errno has no name for is kept in errno, above this. */
enum { FIRST_WINDOWS_ERRNO = 1 << 16 };

wchar_t *wide_from_utf8(const char *text, size_t size)
{
	int length = (int)MIN(size, INT_MAX - 1);
	wchar_t *wide = xcalloc((size_t)length + 1, sizeof *wide);
	MultiByteToWideChar(CP_UTF8, 0, text, length, wide, length);
	return wide;
}

wchar_t *wide_from_text(const char *text)
{
	return wide_from_utf8(text, strlen(text));
}

char *text_from_wide(const wchar_t *wide)
{
	text_buffer text = {0};
	text_append_utf16(&text, (const uint8_t *)wide, wcslen(wide));
	return text.items;
}

bool fail_with_last_error(void)
{
	static const struct {
		DWORD code;
		int number;
	} names[] = {
		{ERROR_FILE_NOT_FOUND, ENOENT}, {ERROR_PATH_NOT_FOUND, ENOENT}, {ERROR_INVALID_NAME, ENOENT},
		{ERROR_INVALID_DRIVE, ENOENT},  {ERROR_FILE_EXISTS, EEXIST},    {ERROR_ALREADY_EXISTS, EEXIST},
		{ERROR_ACCESS_DENIED, EACCES},  {ERROR_WRITE_PROTECT, EROFS},   {ERROR_DISK_FULL, ENOSPC},
		{ERROR_BROKEN_PIPE, EPIPE},     {ERROR_NO_DATA, EPIPE},
	};
	DWORD code = GetLastError();
	errno = FIRST_WINDOWS_ERRNO + (int)LOWORD(code);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].code == code)
			errno = names[i].number;
	return false;
}

void describe_windows_error(HMODULE module, DWORD code, char *text, size_t size)
{
	wchar_t wide[256] = {0};
	DWORD source = module ? FORMAT_MESSAGE_FROM_HMODULE : FORMAT_MESSAGE_FROM_SYSTEM;
	DWORD length = FormatMessageW(source | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK, module,
				      code, 0, wide, ARRAY_SIZE(wide), NULL);
	while (length && wcschr(L" .\r\n", wide[length - 1]))
		wide[--length] = 0;
	if (!length || !WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, (int)size, NULL, NULL))
		snprintf(text, size, "Windows error %lu", code);
}

void process_describe_error(int number, char *text, size_t size)
{
	if (number >= FIRST_WINDOWS_ERRNO)
		describe_windows_error(NULL, (DWORD)(number - FIRST_WINDOWS_ERRNO), text, size);
	else
		snprintf(text, size, "%s", strerror(number));
}
