/* Turns the kernel's names for files into those that the user knows. */
#pragma once

#include "base/text.h"
#include "readers/etl/prescan.h"

/* Zeroed when empty. */
struct path_rules {
	string_list prefixes, replacements;
};

void path_rules_gather(struct path_rules *rules, const struct prescan *prescan);
void path_rules_deinit(struct path_rules *rules);
/* Unmerged traces name no drives. Where `path` shows which volume Windows is on, that is taken for C:. */
void path_rules_learn(struct path_rules *rules, const char *path);
/* For the caller to free. */
char *path_rules_apply(const struct path_rules *rules, const char *path);
