#include "locate/any_case.h"

#include <ctype.h>

#include "base/os/file.h"

enum { MAX_PATH_SIZE = 4096 };

static bool has_drive(const char *path)
{
	return isalpha((unsigned char)path[0]) && path[1] == ':' && (path[2] == '\\' || path[2] == '/');
}

bool path_is_from_windows(const char *path)
{
	/* "a:/b" may also be a list of two folders. */
	char first[] = {path[0], '\0'};
	return text_starts_with(path, "\\\\") ||
	       (has_drive(path) && (path[2] == '\\' || file_status_of(first).kind != FILE_DIRECTORY));
}

static char *entry_any_case(const char *folder, const char *name)
{
	char *path = path_join(folder, name);
	if (HOST_IS_WINDOWS || file_status_of(path).kind != FILE_MISSING)
		return path;
	string_list entries = {0};
	struct error ignored;
	directory_list(*folder ? folder : ".", &entries, &ignored);
	vec_each (entry, &entries) {
		if (text_equal_any_case(*entry, name)) {
			free(path);
			path = path_join(folder, *entry);
			break;
		}
	}
	string_list_deinit(&entries);
	return path;
}

char *path_join_any_case(const char *folder, const char *path)
{
	char *joined = xstrdup(folder);
	string_list names = {0};
	string_list_split(&names, path, "/\\");
	vec_each (name, &names) {
		AUTO_FREE char *parent = joined;
		joined = entry_any_case(parent, *name);
	}
	string_list_deinit(&names);
	return joined;
}

static char *local_path(const char *folder, const char *path)
{
	if (HOST_IS_WINDOWS)
		return path_root_length(path) ? xstrdup(path) : path_join(folder, path);
	if (text_starts_with(path, "\\\\?\\") || text_starts_with(path, "\\??\\"))
		path += 4;
	if (text_starts_with(path, "\\\\") || strlen(path) > MAX_PATH_SIZE)
		return NULL;
	if (!has_drive(path))
		return path_join_any_case(*path == '/' || *path == '\\' ? "/" : folder, path);
	AUTO_FREE char *mount = text_format("/mnt/%c", tolower((unsigned char)*path));
	return file_status_of(mount).kind == FILE_DIRECTORY ? path_join_any_case(mount, path + 2) : NULL;
}

char *folder_from_windows(const char *path)
{
	bool is_native = file_status_of(path).kind == FILE_DIRECTORY || (!has_drive(path) && !strchr(path, '\\'));
	return is_native ? xstrdup(path) : local_path("", path);
}

char *path_find_any_case(const char *folder, const char *path)
{
	char *found = local_path(folder ? folder : "", path);
	if (found && file_status_of(found).kind == FILE_REGULAR)
		return found;
	free(found);
	return NULL;
}
