#include "readers/etl/paths.h"

#include <strings.h>

enum { MAX_RULES = 256, OPCODE_VOLUME_MAPPING = 35 };

static const char volume_prefix[] = "\\Device\\HarddiskVolume";

static size_t longest_rule(const struct path_rules *rules, const char *path)
{
	size_t best = SIZE_MAX, best_length = 0;
	for (size_t i = 0; i < rules->prefixes.count; i++) {
		size_t length = strlen(rules->prefixes.items[i]);
		if (length > best_length && strncasecmp(path, rules->prefixes.items[i], length) == 0) {
			best = i;
			best_length = length;
		}
	}
	return best;
}

/* Of two rules for one prefix, the first counts. */
static void add_rule(struct path_rules *rules, const char *prefix, const char *replacement)
{
	if (rules->prefixes.count == MAX_RULES)
		return;
	vec_push(&rules->prefixes, xstrdup(prefix));
	vec_push(&rules->replacements, xstrdup(replacement));
}

void path_rules_gather(struct path_rules *rules, const struct prescan *prescan)
{
	vec_each (record, &prescan->metadata) {
		if (record->event != ETL_EVENT(PROVIDER_SYSTEM_PATHS, OPCODE_VOLUME_MAPPING))
			continue;
		struct cursor c = record->payload;
		AUTO_FREE char *prefix = etl_take_string(&c);
		AUTO_FREE char *replacement = etl_take_string(&c);
		add_rule(rules, prefix, replacement);
	}
	add_rule(rules, "\\??\\", "");
	add_rule(rules, "\\??\\UNC\\", "\\\\");
	add_rule(rules, "\\Device\\Mup\\", "\\\\");
	add_rule(rules, "\\SystemRoot\\", "C:\\Windows\\");
	AUTO_FREE char *windows = path_rules_apply(rules, "\\SystemRoot\\");
	if (windows[0] && windows[1] == ':' && windows[2])
		add_rule(rules, windows + 2, windows);
}

void path_rules_learn(struct path_rules *rules, const char *path)
{
	if (!text_starts_with(path, volume_prefix) || longest_rule(rules, path) != SIZE_MAX)
		return;
	const char *rest = strchr(path + strlen(volume_prefix), '\\');
	AUTO_FREE char *prefix = rest ? xstrndup(path, (size_t)(rest - path) + 1) : NULL;
	if (rest && strcasecmp(rest, "\\Windows\\System32\\ntdll.dll") == 0)
		add_rule(rules, prefix, "C:\\");
}

char *path_rules_apply(const struct path_rules *rules, const char *path)
{
	size_t rule = longest_rule(rules, path);
	if (rule >= rules->prefixes.count)
		return xstrdup(path);
	return text_format("%s%s", rules->replacements.items[rule], path + strlen(rules->prefixes.items[rule]));
}

void path_rules_deinit(struct path_rules *rules)
{
	string_list_deinit(&rules->prefixes);
	string_list_deinit(&rules->replacements);
}
