/* The calls and lines that a profile saw, and the weight that a compiler would look up under each. */
#pragma once

#include "pgo/fit/names.h"
#include "profile/execution.h"

struct fit_subject {
	struct profile *profile;
	enum fit_compiler compiler;
	const bool *is_program;            /* for each module; not for Go */
	const struct execution *execution; /* likewise */
};

struct function_site {
	uint32_t function;
	struct site site;
};

/* It applies only if all of its sites do: for Go one call, and otherwise the inlined calls that lead to a line. */
struct weighted_path {
	uint32_t first, count; /* in `steps`, outermost first */
	double weight;
};

struct profile_calls {
	const struct fit_subject *subject;
	struct call_table table;
	VEC(struct weighted_path) paths;
	VEC(struct function_site) steps;
	struct pair_map functions; /* from a module and a function of the profile to one of `table` */
};

/* `build` lends its names, and tells which of Go's closures are copies. */
void profile_calls_gather(struct profile_calls *calls, const struct fit_subject *subject,
			  const struct call_table *build);
void profile_calls_deinit(struct profile_calls *calls);
