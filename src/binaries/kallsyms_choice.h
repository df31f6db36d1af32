/*
 * Which list of symbols describes the recorded kernel. The one that the user named is the only one tried. Otherwise it
 * is the copy in perf's cache, or else the running kernel's, if that is the recorded build.
 */
#pragma once

#include "binaries/symbols.h"

struct kallsyms_choice {
	const struct kallsyms *list; /* or NULL */
	enum module_match match;
	char *refusal; /* why there is none, for the caller to free; or NULL */
};

/* `kernel` is NULL if the recording does not say which it was. */
struct kallsyms_choice kallsyms_choose(const struct symbols_request *request, const struct module *kernel);
/* For the request's kernel module, which kallsyms calls `name`. `match` is verified only if that build is loaded now.
 */
struct kallsyms_choice kallsyms_choose_for_module(const struct symbols_request *request, const char *name);

/* Whether the module's offsets count from a symbol, whose address the recording gives. */
bool kernel_is_anchored(const struct module *kernel);
/* Where the list has that symbol, or 0. */
uint64_t kernel_anchor_address(const struct symbols_request *request, const struct module *kernel,
			       const struct kallsyms *list);
