/* Finds where the lines of one function of a profile lie in one function of a build. */
#pragma once

#include "pgo/fit/call_table.h"

/* The two sides, and what is known so far of how their names correspond. */
struct comparison {
	const struct call_table *old, *build;
	bool is_go;
	struct pair_map new_names; /* from the name of a function that was renamed */
};

struct aligned_line {
	int32_t offset, shift;
	bool is_sure;        /* no other shift comes close */
	bool has_calls;      /* in the profile */
	bool lost_its_calls; /* it has calls, and none of them is at its new place */
	bool has_code;       /* at its new place */
	bool is_recognized;  /* there, by a call or a column, or else it has neither */
	uint32_t first, end; /* its sites */
};

struct alignment {
	VEC(struct aligned_line) lines; /* by offset */
	int64_t score, best_possible;
	unsigned direct_calls; /* the lines whose callee was found by name */
};

enum call_match {
	CALL_ABSENT,
	CALL_MAY_BE_MERGED,   /* with others to the same callee, into one call that has no line */
	CALL_MAY_BE_DEFERRED, /* the line has only what looks like Go's call to a deferred function */
	CALL_MAY_BE_INDIRECT,
	CALL_DIRECT,
};

uint32_t comparison_new_name(const struct comparison *c, uint32_t name);
/* Whether the build's function has a call of the profile at `call.offset`, under the callee's new name. */
enum call_match comparison_find_call(const struct comparison *c, uint32_t function, struct site call);

/* Free `lines` afterwards. */
struct alignment align_function(const struct comparison *c, uint32_t old_function, uint32_t new_function);
/* Whether most of what the profile saw of the function was found. */
bool alignment_is_good(const struct alignment *alignment);
/* NULL if the profile has no such line. */
const struct aligned_line *alignment_line(const struct alignment *alignment, int32_t offset);
