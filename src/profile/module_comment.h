/* What a pprof Mapping has no field for travels in a comment, which pprof hides. docs/output.md lists its keys. */
#pragma once

#include "profile/profile.h"

/* For the caller to free. */
char *module_comment_format(const struct profile *profile, const struct module *module);

/* The module comments of a profile that is being read. Zeroed when empty. */
struct module_comments {
	VEC(struct module) modules;
	struct pair_map by_identity;
	struct pair_map by_turn; /* of files without a build id, by path */
};

/* False if the comment is not a module's. */
bool module_comments_add(struct module_comments *comments, struct profile *profile, string_id comment);
/* Gives all of a Mapping's module that a comment tells. */
bool module_comments_find(struct module_comments *comments, string_id path, string_id build_id, struct module *module);
/* After the last Mapping. Where pprof joined those of several files at one path, the file there cannot name them. */
void module_comments_finish(const struct module_comments *comments, struct profile *profile);
void module_comments_deinit(struct module_comments *comments);
