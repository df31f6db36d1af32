/* FindFirstFile's own matching is not used: it takes short names too, so that *.etl would match a.etlx. */
#include "base/os/file.h"
#include "base/os/windows/wide.h"

static bool is_same_letter(wchar_t a, wchar_t b)
{
	return CompareStringOrdinal(&a, 1, &b, 1, TRUE) == CSTR_EQUAL;
}

static bool matches(const wchar_t *pattern, const wchar_t *name)
{
	const wchar_t *after_star = NULL, *retry = NULL;
	while (*name) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = name;
		} else if (*pattern == '?' || is_same_letter(*pattern, *name)) {
			pattern++;
			name++;
		} else if (after_star) {
			pattern = after_star;
			name = ++retry;
		} else {
			return false;
		}
	}
	return !pattern[wcsspn(pattern, L"*")];
}

/* The first `done` bytes of `path` are no pattern. */
static void expand(const char *path, size_t done, string_list *paths)
{
	const char *start = path + done + strcspn(path + done, "*?");
	if (!*start) {
		if (file_status_of(path).kind != FILE_MISSING)
			vec_push(paths, xstrdup(path));
		return;
	}
	while (start > path + done && !path_is_separator(start[-1]))
		start--;
	size_t length = strcspn(start, PATH_SEPARATORS);
	AUTO_FREE char *folder = xstrndup(path, (size_t)(start - path));
	AUTO_FREE wchar_t *pattern = wide_from_utf8(start, length);
	string_list names = {0};
	struct error ignored;
	directory_list(*folder ? folder : ".", &names, &ignored);
	vec_each (name, &names) {
		AUTO_FREE wchar_t *wide = wide_from_text(*name);
		AUTO_FREE char *next = text_format("%s%s%s", folder, *name, start + length);
		if ((**name != '.' || *start == '.') && matches(pattern, wide))
			expand(next, strlen(folder) + strlen(*name), paths);
	}
	string_list_deinit(&names);
}

void path_expand_argument(const char *argument, string_list *paths)
{
	size_t earlier = paths->count, root = path_root_length(argument);
	if (strpbrk(argument + root, "*?"))
		expand(argument, root, paths);
	if (paths->count == earlier)
		vec_push(paths, xstrdup(argument));
}
