#include "transform/source_paths.h"

#include "base/text.h"

static bool is_separator(char c)
{
	return c == '/' || c == '\\';
}

/* NULL if the rule does not apply. */
static char *apply_rule(const char *rule, const char *path)
{
	size_t old_length = strcspn(rule, "=");
	const char *replacement = rule + old_length + 1;
	if (!*path || strncmp(path, rule, old_length) != 0)
		return NULL;
	const char *rest = path + old_length;
	bool old_ends_folder = old_length && is_separator(rule[old_length - 1]);
	if (*rest && !is_separator(*rest) && old_length && !old_ends_folder)
		return NULL;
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
