#include "transform/source_paths.h"

#include "base/text.h"

static bool is_separator(char c)
{
	return c == '/' || c == '\\';
}

bool path_has_prefix(const char *path, const char *prefix, size_t length)
{
	if (!*path || strncmp(path, prefix, length) != 0)
		return false;
	return !length || !path[length] || is_separator(path[length]) || is_separator(prefix[length - 1]);
}

/* NULL if the rule does not apply. */
static char *apply_rule(const char *rule, const char *path)
{
	size_t old_length = strcspn(rule, "=");
	const char *replacement = rule + old_length + 1;
	if (!path_has_prefix(path, rule, old_length))
		return NULL;
	const char *rest = path + old_length;
	bool new_ends_folder = !*replacement || is_separator(replacement[strlen(replacement) - 1]);
	rest += is_separator(*rest) && new_ends_folder;
	return text_format("%s%s%s", replacement, *rest && !is_separator(*rest) && !new_ends_folder ? "/" : "", rest);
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
