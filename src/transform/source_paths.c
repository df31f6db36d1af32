#include "transform/source_paths.h"

#include <ctype.h>

#include "base/text.h"

static bool is_separator(char c)
{
	return c == '/' || c == '\\';
}

static bool has_drive(const char *path)
{
	return isalpha((unsigned char)path[0]) && path[1] == ':' && (!path[2] || is_separator(path[2]));
}

/* By its looks, since a profile may come from any system. "//host" is a share only if the prefix spells it so. */
static bool is_windows_path(const char *path, const char *prefix)
{
	if (*path == '/')
		return path[1] == '/' && text_starts_with(prefix, "\\\\");
	return has_drive(path) || strchr(path, '\\');
}

/* One component at a time, since a letter's two cases may differ in length. */
static const char *after_windows_prefix(const char *path, const char *prefix, size_t length)
{
	for (const char *end = prefix + length; prefix < end; path++, prefix++) {
		size_t ours = strcspn(path, "/\\"), theirs = MIN(strcspn(prefix, "/\\"), (size_t)(end - prefix));
		AUTO_FREE char *found = xstrndup(path, ours);
		AUTO_FREE char *wanted = xstrndup(prefix, theirs);
		if (!text_equal_any_case(found, wanted))
			return NULL;
		path += ours;
		prefix += theirs;
		if (prefix == end)
			break;
		if (!*path)
			return NULL;
	}
	return path;
}

/* The rest of the path, or NULL. */
static const char *after_prefix(const char *path, const char *prefix, size_t length)
{
	if (is_windows_path(path, prefix))
		return after_windows_prefix(path, prefix, length);
	if (!*path || strncmp(path, prefix, length) != 0)
		return NULL;
	bool is_whole = !length || !path[length] || is_separator(path[length]) || is_separator(prefix[length - 1]);
	return is_whole ? path + length : NULL;
}

bool path_has_prefix(const char *path, const char *prefix, size_t length)
{
	return after_prefix(path, prefix, length) != NULL;
}

/* The last slash in the path, or a backslash for a bare drive; or else NUL. */
static char slash_of(const char *path)
{
	char slash = has_drive(path) ? '\\' : '\0';
	for (; *path; path++)
		if (is_separator(*path))
			slash = *path;
	return slash;
}

/* A new prefix that has no slash leaves the choice to the old path. */
static void match_slashes(char *rest, const char *replacement, const char *old_path)
{
	char slash = slash_of(slash_of(replacement) ? replacement : old_path);
	for (; *rest; rest++)
		if (is_separator(*rest))
			*rest = slash;
}

/* NULL if the rule does not apply. */
static char *apply_rule(const char *rule, const char *path)
{
	size_t old_length = strcspn(rule, "=");
	const char *replacement = rule + old_length + 1, *rest = after_prefix(path, rule, old_length);
	if (!rest)
		return NULL;
	bool new_ends_folder = !*replacement || is_separator(replacement[strlen(replacement) - 1]);
	rest += is_separator(*rest) && new_ends_folder;
	char *result =
		text_format("%s%s%s", replacement, *rest && !is_separator(*rest) && !new_ends_folder ? "/" : "", rest);
	if (is_windows_path(path, rule))
		match_slashes(result + strlen(replacement), replacement, path);
	return result;
}

void transform_source_paths(struct profile *profile, const text_vec *rules)
{
	vec_each (function, &profile->functions) {
		vec_each (rule, rules) {
			AUTO_FREE char *path = apply_rule(*rule, profile_text(profile, function->filename));
			if (path) {
				function->filename = profile_intern(profile, path);
				break;
			}
		}
	}
}
