#include "base/os/path.h"

#include <ctype.h>

const char *path_base_name(const char *path)
{
	const char *name = path;
	for (; *path; path++)
		if (*path == '/' || *path == '\\')
			name = path + 1;
	return name;
}

bool path_is_separator(char letter)
{
	return letter && strchr(PATH_SEPARATORS, letter);
}

size_t path_root_length(const char *path)
{
	size_t length = 0;
	if (HOST_IS_WINDOWS && isalpha((unsigned char)path[0]) && path[1] == ':') {
		length = 2;
	} else if (HOST_IS_WINDOWS && path_is_separator(path[0]) && path_is_separator(path[1])) {
		/* \\server\share and \\?\C: have two parts, and \\?\UNC\server\share has four. */
		int parts = text_starts_with(path + 2, "?\\UNC\\") ? 4 : 2;
		for (length = 1; parts-- && path[length];)
			length += 1 + strcspn(path + length + 1, PATH_SEPARATORS);
	}
	return length + path_is_separator(path[length]);
}

char *path_directory(const char *path)
{
	size_t root = path_root_length(path), end = strlen(path);
	while (end > root && !path_is_separator(path[end - 1]))
		end--;
	return end ? xstrndup(path, end - (end > root)) : xstrdup(".");
}

char *path_join(const char *directory, const char *name)
{
	if (!*directory)
		return xstrdup(name);
	const char *separator = HOST_IS_WINDOWS && strchr(directory, '\\') ? "\\" : "/";
	if (path_is_separator(directory[strlen(directory) - 1]))
		separator = "";
	return text_format("%s%s%s", directory, separator, name + strspn(name, PATH_SEPARATORS));
}
